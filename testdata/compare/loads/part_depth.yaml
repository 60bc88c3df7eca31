strategy: compare
