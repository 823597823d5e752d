#pragma once

namespace hcafs::test {

// These two print the microseconds of one call, and of one message to a server with 2,000
// connections.
void time_getaddrinfo();
void time_echo_server();

}  // namespace hcafs::test
