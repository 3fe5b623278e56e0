# The built-in rules apply. An edit takes effect without a restart. See docs/policy.md.
version: 1
