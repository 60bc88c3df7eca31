strategy: groups
