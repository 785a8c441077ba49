#include "fake_host.h"

#include "base/descriptor.h"
#include "base/undo.h"
#include "support.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

Error no_instance() { return {Code::not_found, "there is no such instance", {}}; }

Error not_faked() { return {Code::internal, "the fake host does not do that", {}}; }

}  // namespace

void FakeInstance::end_processes() {
  running = false;
  for (const auto& stream : std::exchange(streams, {})) stream->close({});
}

FakeHost::FakeHost(FakeInstances& instances) : instances_(instances) {
  guest_.on<wire::Resume>([](auto, auto&) { return wire::ready(Result<wire::Resume::Reply>()); });
  guest_.on<wire::Quiesce>([](auto, auto&) { return wire::ready(Result<wire::Quiesce::Reply>()); });
}

void FakeHost::crash() { crashed_ = true; }

Task<> FakeHost::hang_if_crashed() {
  if (crashed_) co_await never_.wait();
}

Task<Result<>> FakeHost::change(std::string_view method, InstanceId instance,
                                std::function<Result<>()> effect) {
  co_await hang_if_crashed();
  const bool is_destroy = method == "destroy";
  EXPECT_TRUE(is_destroy || !changing_.contains(instance)) << method << " during another change";
  const auto entry = changing_.insert(is_destroy ? "" : instance);
  const Undo done([&] { changing_.erase(entry); });
  co_await sleep_for(0s);
  co_await hang_if_crashed();

  const Fault chosen = fault(method);
  if (chosen == Fault::fail) co_return Error{Code::unavailable, "the fake host failed", {}};
  const Result<> outcome = chosen == Fault::crash_before ? Result<>() : effect();
  if (chosen != Fault::none) crash();
  co_await hang_if_crashed();
  co_return outcome;
}

Task<Result<HostCapabilities>> FakeHost::capabilities() {
  co_return HostCapabilities{.is_trusted = true, .stores_images = true, .has_warm_pool = true};
}

Task<Result<std::optional<Image>>> FakeHost::find_image(std::string name) {
  co_return Image{"img_" + name};
}

Task<Result<>> FakeHost::create(InstanceSpec spec) {
  co_return co_await change("create", spec.instance, [&] {
    EXPECT_TRUE(instances_.try_emplace(spec.instance).second);
    return Result<>();
  });
}

Task<Result<>> FakeHost::create_volume(InstanceId volume, std::int64_t /*bytes*/) {
  return create({.instance = std::move(volume)});
}

Task<Result<>> FakeHost::resize(InstanceId /*instance*/, Limits /*limits*/) {
  co_return not_faked();
}

Task<Result<bool>> FakeHost::start(InstanceId instance,
                                   std::optional<InstanceSettings> /*settings*/) {
  bool resumed = false;
  CO_RETURN_IF_ERROR(co_await change("start", instance, [&]() -> Result<> {
    if (!instances_.contains(instance)) return no_instance();
    FakeInstance& started = instances_[instance];
    if (started.running) return {};
    if (started.has_saved_memory && !can_restore_memory)
      return Error{Code::conflict, "its memory cannot be restored", {}};
    resumed = std::exchange(started.has_saved_memory, false);
    if (!resumed) started.memory = 0;
    started.running = true;
    return {};
  }));
  co_return resumed;
}

Task<Result<>> FakeHost::stop(StopSpec spec) {
  co_return co_await change("stop", spec.instance, [&]() -> Result<> {
    if (!instances_.contains(spec.instance)) return no_instance();
    FakeInstance& stopped = instances_[spec.instance];
    stopped.has_saved_memory = spec.memory && (stopped.running || stopped.has_saved_memory);
    stopped.end_processes();
    return {};
  });
}

Task<Result<bool>> FakeHost::copy(CopySpec spec) {
  bool with_memory = false;
  CO_RETURN_IF_ERROR(co_await change("copy", spec.to, [&]() -> Result<> {
    if (!instances_.contains(spec.from)) return no_instance();
    const FakeInstance& original = instances_[spec.from];
    with_memory = spec.memory && (original.running || original.has_saved_memory);
    instances_[spec.to] = {
        .has_saved_memory = with_memory, .disk = original.disk, .memory = original.memory};
    return {};
  }));
  co_return with_memory;
}

Task<Result<std::shared_ptr<Stream>>> FakeHost::connect(InstanceId instance,
                                                        std::string /*hostname*/) {
  co_await hang_if_crashed();
  const auto found = instances_.find(instance);
  if (found == instances_.end() || !found->second.running) co_return no_instance();
  auto ends = make_socket_pair();
  found->second.streams.push_back(
      wire::Mux::start(std::make_shared<Descriptor>(std::move(ends->first)),
                       {.side = wire::Mux::Side::accepted,
                        .serve = std::bind_front(&wire::Service::serve, &guest_)}));
  co_return std::make_shared<Descriptor>(std::move(ends->second));
}

Task<Result<>> FakeHost::destroy(InstanceId instance) {
  co_return co_await change("destroy", instance, [&] {
    if (auto entry = instances_.extract(instance)) entry.mapped().end_processes();
    return Result<>();
  });
}

Task<Result<std::vector<InstanceState>>> FakeHost::list() {
  co_await hang_if_crashed();
  std::vector<InstanceState> states;
  for (const auto& [id, instance] : instances_)
    states.push_back({id, instance.running, instance.has_saved_memory});
  co_return states;
}

Task<Result<Statistics>> FakeHost::statistics(InstanceId instance) {
  co_await hang_if_crashed();
  if (!instances_.contains(instance)) co_return no_instance();
  co_return Statistics{.running = instances_[instance].running};
}

Task<Result<Image>> FakeHost::build_image(std::string /*name*/, bool /*again*/,
                                          wire::EventSink /*progress*/) {
  co_return not_faked();
}

Task<Result<Changes>> FakeHost::diff(DiffSpec /*spec*/) { co_return not_faked(); }

Task<Result<>> FakeHost::export_changes(DiffSpec /*spec*/, wire::EventSink /*sink*/,
                                        std::stop_token /*stop*/) {
  co_return not_faked();
}

Task<Result<>> FakeHost::make_root(InstanceId /*instance*/) { co_return not_faked(); }

}  // namespace paddock
