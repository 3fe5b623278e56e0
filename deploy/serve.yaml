# Every setting is in docs/serve.md.
url: http://localhost:8750
policy: policy/policy.yaml
tokens:
  - name: admin
    role: admin
    token: ${ADMIN_TOKEN}
  - name: agent
    token: ${AGENT_TOKEN}
# mcp:
#   tracker: {url: https://mcp.example.com/mcp}
