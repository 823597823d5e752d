#pragma once

#include <cstddef>

namespace hcafs::test {

// Each of these prints the microseconds that one piece of its work takes.

void time_getaddrinfo();
// Sends a UDP datagram, and receives it with recvfrom(2) into a buffer of that size.
void time_datagrams(std::size_t buffer_bytes);
// Makes and closes a TCP connection.
void time_connections();
// Echoes a message, in a server with 2,000 connections.
void time_echo_server();

}  // namespace hcafs::test
