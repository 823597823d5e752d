#pragma once

namespace hcafs {

// How the hardware query behind a counter cache goes wrong, should a read need one.
struct QueryFault {
  // The errno that it fails with, or 0.
  int code = 0;
  // It refreshes only the counter that was asked for.
  bool partial = false;
};

}  // namespace hcafs
