#include "hw/host/aer.h"

namespace hcafs::hw {
namespace {

constexpr AerKind kAerKinds[] = {
    {"RxErr", 0, AerSeverity::kCorrectable, "Physical"},
    {"BadTLP", 6, AerSeverity::kCorrectable, "Data Link"},
    {"BadDLLP", 7, AerSeverity::kCorrectable, "Data Link"},
    {"Rollover", 8, AerSeverity::kCorrectable, "Data Link", "Transmitter"},
    {"Timeout", 12, AerSeverity::kCorrectable, "Data Link", "Transmitter"},
    {"NonFatalErr", 13, AerSeverity::kCorrectable},
    {"CorrIntErr", 14, AerSeverity::kCorrectable},
    {"HeaderOF", 15, AerSeverity::kCorrectable},
    {"Undefined", 0},
    {"DLP", 4, AerSeverity::kFatal, "Data Link"},
    {"SDES", 5, AerSeverity::kFatal, "Data Link"},
    {"TLP", 12},
    {"FCP", 13, AerSeverity::kFatal},
    {"CmpltTO", 14, AerSeverity::kNonFatal, "Transaction", "Requester"},
    {"CmpltAbrt", 15, AerSeverity::kNonFatal, "Transaction", "Completer"},
    {"UnxCmplt", 16},
    {"RxOF", 17, AerSeverity::kFatal},
    {"MalfTLP", 18, AerSeverity::kFatal},
    {"ECRC", 19},
    {"UnsupReq", 20, AerSeverity::kNonFatal, "Transaction", "Requester"},
    {"ACSViol", 21},
    {"UncorrIntErr", 22, AerSeverity::kFatal},
    {"BlockedTLP", 23},
    {"AtomicOpBlocked", 24},
    {"TLPBlockedErr", 25},
    {"PoisonTLPBlocked", 26},
    {"DMWrReqBlocked", 27},
    {"IDECheck", 28},
    {"MisIDETLP", 29},
    {"PCRC_CHECK", 30},
    {"TLPXlatBlocked", 31},
};

}  // namespace

std::span<const AerKind> aer_kinds() { return kAerKinds; }

}  // namespace hcafs::hw
