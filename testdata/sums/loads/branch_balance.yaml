strategy: sums
