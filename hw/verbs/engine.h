#pragma once

#include <thread>

#include "hw/verbs/core.h"

namespace hcafs::hw::verbs {

// The thread that runs the Core. A program's memory can make it wait, so the model's thread never
// waits for it, and the two share no lock for longer than a copy takes.
class Engine {
 public:
  using Job = std::function<void(Core&)>;

  static Result<std::unique_ptr<Engine>> start();
  Engine();
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // A command of a program. It runs after the work that the program posted before it.
  void command(Job job);
  // A change of the model. It runs before any work that is posted after this call.
  void change(Job job);

 private:
  struct Inbox;

  std::shared_ptr<Inbox> inbox_;
  std::thread thread_;
};

}  // namespace hcafs::hw::verbs
