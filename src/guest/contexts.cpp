#include "guest/contexts.h"

#include <fmt/core.h>

namespace paddock::guest {
namespace {

constexpr std::size_t max_contexts = 128;

const std::string& id_of(const std::shared_ptr<Kernel>& kernel) { return kernel->context().id; }

}  // namespace

Task<Result<wire::RunCell::Reply>> Contexts::run(wire::RunCell request, wire::Incoming& call) {
  return run({std::move(request), {"python", "python"}, "python"}, call, Kernel::Events::none);
}

Task<Result<wire::RunCell::Reply>> Contexts::run(wire::RunCellIn request, wire::Incoming& call) {
  return run(std::move(request), call, Kernel::Events::all);
}

Task<Result<wire::RunCell::Reply>> Contexts::run(wire::RunCellIn request, wire::Incoming& call,
                                                 Kernel::Events events) {
  auto found = std::ranges::find(kernels_, request.context.id, &id_of);
  if (found == kernels_.end()) {
    if (kernels_.size() == max_contexts)
      co_return Error{Code::exhausted,
                      fmt::format("a sandbox has at most {} contexts", max_contexts),
                      "Delete one."};
    found =
        kernels_.insert(found, std::make_shared<Kernel>(jobs_, request.context, request.driver));
  }
  const std::shared_ptr<Kernel> kernel = *found;
  auto reply = co_await kernel->run(std::move(request), call, events);
  if (!kernel->has_ever_started()) std::erase(kernels_, kernel);
  // It may have been removed while this cell waited, and have started again for it.
  if (std::ranges::count(kernels_, kernel) == 0) co_await kernel->end();
  co_return reply;
}

std::vector<wire::Context> Contexts::list() const {
  std::vector<wire::Context> contexts;
  contexts.reserve(kernels_.size());
  for (const auto& kernel : kernels_) contexts.push_back(kernel->context());
  return contexts;
}

Task<Result<Empty>> Contexts::remove(std::string id) {
  const auto found = std::ranges::find(kernels_, id, &id_of);
  if (found == kernels_.end()) co_return Empty{};
  const std::shared_ptr<Kernel> kernel = std::move(*found);
  kernels_.erase(found);
  co_await kernel->end();
  co_return Empty{};
}

void Contexts::interrupt(const std::string& cell) {
  for (const auto& kernel : kernels_) {
    if (kernel->runs(cell)) kernel->interrupt();
  }
}

wire::JobReport Contexts::peek(const wire::ReadJob& request) const {
  for (const auto& kernel : kernels_) {
    if (kernel->runs(request.id)) return kernel->report({.id = request.id}, request.max_bytes);
  }
  return {{.id = request.id}};
}

}  // namespace paddock::guest
