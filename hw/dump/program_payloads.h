#pragma once

#include "hw/dump/payloads.h"
#include "hw/queues/program_objects.h"

namespace hcafs::hw {

// The same as in payloads.h, for the queues of verbs programs.

void encode_context(char* payload, const ProgramQp& qp);
void encode_context(char* payload, const ProgramCq& cq);
void encode_context(char* payload, const ProgramSrq& srq);
void encode_common_part(char* payload, const ProgramQp& qp);
void encode_send_part(char* payload, const ProgramQp& qp);
void encode_receive_part(char* payload, const ProgramQp& qp);

// The ring holds a reference to the copy.
Ring ring_of(const RingCopy& copy, RingKind kind);

}  // namespace hcafs::hw
