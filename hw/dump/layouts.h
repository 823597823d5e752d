#pragma once

#include <cstdint>

#include "hw/util/bit_fields.h"

namespace hcafs::hw {

// A table of fields, at a byte offset in a payload.
struct Part {
  std::span<const Field> fields;
  std::size_t first_byte = 0;
  std::string_view prefix;
  // If this is null, the part is always present.
  bool (*is_in)(std::string_view payload) = nullptr;
};

struct Layout {
  std::size_t bytes = 0;
  std::array<Part, 5> parts;
};

// Every field of a dump. The encoder, the decoder and the file for mstresourceparse are all made
// from these tables. hcafs-rsc_dump(4) says which layouts are the hardware's and which are ours.

using Meaning = Word<std::uint32_t>;

inline constexpr Meaning kQpStateMeanings[] = {{"reset", 0},      {"init", 1},     {"rtr", 2},
                                               {"rts", 3},        {"sq_error", 4}, {"error", 6},
                                               {"sq_drained", 7}, {"suspended", 9}};
inline constexpr Meaning kTransportMeanings[] = {{"rc", 0},  {"uc", 1},  {"ud", 2},  {"xrc", 3},
                                                 {"dci", 5}, {"qp0", 7}, {"qp1", 8}, {"umr", 0xc}};
inline constexpr Meaning kMigrationMeanings[] = {{"armed", 0}, {"rearm", 1}, {"migrated", 3}};
inline constexpr Meaning kReceiveQueueMeanings[] = {{"own", 0}, {"srq", 1}, {"none", 3}};
inline constexpr Meaning kStatusMeanings[] = {{"ok", 0}, {"overflow", 9}, {"write_failure", 0xa}};
inline constexpr Meaning kArmingMeanings[] = {{"solicited", 6}, {"armed", 9}, {"fired", 0xa}};
inline constexpr Meaning kSrqStateMeanings[] = {{"good", 0}, {"error", 1}};
inline constexpr Meaning kSendOpcodeMeanings[] = {{"nop", 0},
                                                  {"send_invalidate", 0x01},
                                                  {"write_immediate", 0x09},
                                                  {"send_immediate", 0x0b},
                                                  {"umr", 0x25},
                                                  {"write", 0x08},
                                                  {"send", 0x0a},
                                                  {"read", 0x10},
                                                  {"compare_swap", 0x11},
                                                  {"fetch_add", 0x12}};
inline constexpr Meaning kCompletionMeanings[] = {{"send_done", 0},
                                                  {"write_received", 1},
                                                  {"send_received", 2},
                                                  {"immediate_received", 3},
                                                  {"invalidation_received", 4},
                                                  {"requester_error", 13},
                                                  {"responder_error", 14},
                                                  {"invalid", 15}};
inline constexpr Meaning kSyndromeMeanings[] = {{"none", 0},
                                                {"local_length", 0x01},
                                                {"local_qp_operation", 0x02},
                                                {"local_protection", 0x04},
                                                {"flushed", 0x05},
                                                {"window_bind", 0x06},
                                                {"bad_response", 0x10},
                                                {"local_access", 0x11},
                                                {"remote_invalid_request", 0x12},
                                                {"remote_access", 0x13},
                                                {"remote_operation", 0x14},
                                                {"retry_exceeded", 0x15},
                                                {"rnr_retry_exceeded", 0x16},
                                                {"remote_abort", 0x22}};
inline constexpr Meaning kEventMeanings[] = {{"completion", 0},      {"cq_error", 0x04},
                                             {"queue_fatal", 0x05},  {"invalid_request", 0x10},
                                             {"access_error", 0x11}, {"last_wqe", 0x13}};

// Framing. The offsets of a control segment count from its header.
inline constexpr Field kHeaderFields[] = {{"length_dw", 0, 16}, {"segment_type", 0x10, 16}};
inline constexpr Field kResourceFields[] = {
    {"aggregate", 0x3f, 1}, {"index1", 0x40, 32}, {"index2", 0x60, 32}};
inline constexpr Field kInfoFields[] = {
    {"dump_version", 0x38, 8}, {"hw_version", 0x40, 32}, {"fw_version", 0x60, 32}};
inline constexpr Field kCommandFields[] = {{"segment_called", 0x20, 16}, {"vhca_id", 0x30, 16}};
inline constexpr Field kReferenceFields[] = {{"reference_segment_type", 0x30, 16}};
inline constexpr Field kSelectionFields[] = {{"index1", 0x40, 32},
                                             {"index2", 0x60, 32},
                                             {"num_of_obj1", 0x80, 16},
                                             {"num_of_obj2", 0x90, 16}};
inline constexpr Field kNoticeFields[] = {{"syndrome_id", 0x30, 16}, {"text", 0x80, 256, {}, true}};
inline constexpr Field kMenuFields[] = {{"num_of_records", 0x30, 16}};
inline constexpr Field kMenuRecordFields[] = {{"flags", 0, 16},
                                              {"segment_type", 0x10, 16},
                                              {"segment_name", 0x20, 128, {}, true},
                                              {"index1_name", 0xa0, 128, {}, true},
                                              {"index2_name", 0x120, 128, {}, true}};

constexpr std::size_t kHeaderBytes = 4;
constexpr std::size_t kResourceHeaderBytes = 16;
constexpr std::size_t kMenuHeaderBytes = 8;
constexpr std::size_t kMenuRecordBytes = 52;

// These contexts follow the firmware command interface (mlx5_ifc.h).
inline constexpr Field kQpFields[] = {{"state", 0, 4, kQpStateMeanings},
                                      {"st", 8, 8, kTransportMeanings},
                                      {"pm_state", 0x13, 2, kMigrationMeanings},
                                      {"pd", 0x28, 24},
                                      {"mtu", 0x40, 3},
                                      {"log_msg_max", 0x43, 5},
                                      {"log_rq_size", 0x49, 4},
                                      {"log_rq_stride", 0x4d, 3},
                                      {"log_sq_size", 0x51, 4},
                                      {"counter_set_id", 0x60, 8},
                                      {"uar_page", 0x68, 24},
                                      {"user_index", 0x88, 24},
                                      {"remote_qpn", 0xa8, 24},
                                      {"log_ack_req_freq", 0x380, 4},
                                      {"log_sra_max", 0x388, 3},
                                      {"retry_count", 0x38d, 3},
                                      {"rnr_retry", 0x390, 3},
                                      {"cur_rnr_retry", 0x395, 3},
                                      {"cur_retry_count", 0x398, 3},
                                      {"next_send_psn", 0x3c8, 24},
                                      {"cqn_snd", 0x3e8, 24},
                                      {"last_acked_psn", 0x448, 24},
                                      {"ssn", 0x468, 24},
                                      {"log_rra_max", 0x488, 3},
                                      {"rre", 0x490, 1},
                                      {"rwe", 0x491, 1},
                                      {"rae", 0x492, 1},
                                      {"min_rnr_nak", 0x4a3, 5},
                                      {"next_rcv_psn", 0x4a8, 24},
                                      {"cqn_rcv", 0x4e8, 24},
                                      {"dbr_addr", 0x500, 64},
                                      {"q_key", 0x540, 32},
                                      {"rq_type", 0x565, 3, kReceiveQueueMeanings},
                                      {"srqn_rmpn_xrqn", 0x568, 24},
                                      {"rmsn", 0x588, 24},
                                      {"hw_sq_wqebb_counter", 0x5a0, 16},
                                      {"sw_sq_wqebb_counter", 0x5b0, 16},
                                      {"hw_rq_counter", 0x5c0, 32},
                                      {"sw_rq_counter", 0x5e0, 32}};
inline constexpr Field kPathFields[] = {{"pkey_index", 0x10, 16},  {"grh", 0x28, 1},
                                        {"rlid", 0x30, 16},        {"ack_timeout", 0x40, 5},
                                        {"hop_limit", 0x58, 8},    {"rgid_rip", 0x80, 128},
                                        {"udp_sport", 0x110, 16},  {"vhca_port_num", 0x128, 8},
                                        {"rmac_47_32", 0x130, 16}, {"rmac_31_0", 0x140, 32}};
inline constexpr Field kCqFields[] = {{"status", 0, 4, kStatusMeanings},
                                      {"cqe_sz", 8, 3},
                                      {"st", 0x14, 4, kArmingMeanings},
                                      {"log_cq_size", 0x63, 5},
                                      {"uar_page", 0x68, 24},
                                      {"cq_max_count", 0x90, 16},
                                      {"c_eqn", 0xa0, 32},
                                      {"last_notified_index", 0x108, 24},
                                      {"consumer_counter", 0x148, 24},
                                      {"producer_counter", 0x168, 24},
                                      {"dbr_addr", 0x1c0, 64}};
inline constexpr Field kEqFields[] = {{"status", 0, 4, kStatusMeanings},
                                      {"st", 0x14, 4, kArmingMeanings},
                                      {"log_eq_size", 0x63, 5},
                                      {"uar_page", 0x68, 24},
                                      {"intr", 0xb4, 12},
                                      {"consumer_counter", 0x148, 24},
                                      {"producer_counter", 0x168, 24}};
inline constexpr Field kSrqFields[] = {{"state", 0, 4, kSrqStateMeanings},
                                       {"log_srq_size", 4, 4},
                                       {"log_rq_stride", 0x25, 3},
                                       {"pd", 0xc8, 24},
                                       {"lwm", 0xe0, 16},
                                       {"wqe_cnt", 0xf0, 16},
                                       {"dbr_addr", 0x140, 64}};

constexpr std::size_t kPathByte = 24;
// Where a query command's output has its context.
constexpr std::size_t kQueriedQpByte = 24;
constexpr std::size_t kQueriedCqByte = 16;

// Ring entries.
inline constexpr Field kCompletionFields[] = {{"slid", 176, 16},
                                              {"rqpn", 200, 24},
                                              {"srqn", 264, 24},
                                              {"byte_cnt", 352, 32},
                                              {"syndrome", 440, 8, kSyndromeMeanings},
                                              {"wqe_opcode", 448, 8, kSendOpcodeMeanings},
                                              {"qpn", 456, 24},
                                              {"wqe_counter", 480, 16},
                                              {"opcode", 504, 4, kCompletionMeanings},
                                              {"owner", 511, 1}};
inline constexpr Field kControlFields[] = {{"wqe_index", 8, 16},
                                           {"opcode", 24, 8, kSendOpcodeMeanings},
                                           {"qpn", 32, 24},
                                           {"ds", 58, 6},
                                           {"fm_ce_se", 88, 8}};
inline constexpr Field kRemoteFields[] = {{"raddr", 0, 64}, {"rkey", 64, 32}};
inline constexpr Field kDataFields[] = {{"byte_count", 0, 32}, {"lkey", 32, 32}, {"addr", 64, 64}};
inline constexpr Field kEventFields[] = {{"type", 8, 8, kEventMeanings},
                                         {"error_cqn", 256, 32},
                                         {"syndrome", 344, 8},
                                         {"number", 448, 32},
                                         {"owner", 504, 8}};

// These layouts are our own, since the hardware's are not public.
inline constexpr Field kCommonPartFields[] = {{"state", 0, 4, kQpStateMeanings},
                                              {"st", 8, 8, kTransportMeanings},
                                              {"mtu", 0x1d, 3},
                                              {"pd", 0x28, 24},
                                              {"remote_qpn", 0x48, 24},
                                              {"port", 0x60, 32}};
inline constexpr Field kQueuePartFields[] = {
    {"psn", 8, 24}, {"cqn", 0x28, 24}, {"hw_counter", 0x40, 32}, {"sw_counter", 0x60, 32}};
inline constexpr Field kResponderFields[] = {
    {"valid", 0, 1},    {"opcode", 0x18, 8, kSendOpcodeMeanings},
    {"msn", 0x28, 24},  {"addr", 0x40, 64},
    {"rkey", 0x80, 32}, {"byte_count", 0xa0, 32}};
inline constexpr Field kSliceFields[] = {{"port", 0, 32},
                                         {"qps", 0x20, 32},
                                         {"failed_qps", 0x40, 32},
                                         {"packets", 0x80, 64},
                                         {"bytes", 0xc0, 64}};

}  // namespace hcafs::hw
