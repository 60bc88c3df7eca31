// Package localpg runs private PostgreSQL servers from the machine's binaries.
//
// [Scratch] starts one that is thrown away, and [Project] one that keeps a
// project's data between commands. Either listens only on a Unix socket, in a
// directory that no other user can enter, and so asks for no password.
// PostgreSQL refuses to run as root, so root's servers run as postgres or nobody.
//
// A server lives as long as some process holds its lease, the writing end of a
// pipe. The kernel closes that however a process ends, so kill -9 leaves no
// server behind.
package localpg
