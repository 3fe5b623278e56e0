version: 1
approvers:
  - {name: rosa, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIZi328meRh7g8cES6xGRGwytaQxdvqFFZrF/+3/3Kri"}
  - {name: rosa, key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOAKXY75UvdtQGbMR0Kaq272ByJIxmENSW5P6PbVXn41"}
rules:
  - {id: refunds, match: {tool: [refund, credit]}, decision: ask, approvers: [rosa]}
  - {id: held, match: {tool: [publish, deploy, restart, purge]}, decision: ask}
  - {id: small-pages, match: {tool: list_files}, when: has(args.limit) && args.limit > 100, decision: modify, set: {limit: 100}}
