strategy: rows
indexes: [[author]]
