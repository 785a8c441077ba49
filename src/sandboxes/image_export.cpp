#include "sandboxes/image_export.h"

#include "wire/file_protocol.h"

namespace paddock {
namespace {

Task<Result<>> send_root(Sandboxes& sandboxes, InstanceId instance, Image image,
                         wire::EventSink sink, std::stop_token stop) {
  CO_RETURN_IF_ERROR(
      co_await sandboxes.hosts.local().create(InstanceSpec::of(instance, image, import_limits)));
  const auto guest = co_await sandboxes.lifecycle.launch(
      {.id = instance, .name = "sandbox", .instance = instance, .limits = import_limits});
  if (!guest) co_return guest.error();
  const auto sent = co_await wire::call(
      (*guest)->open(), wire::SendTree{"/", true},
      {.deadline = never, .stop = std::move(stop), .on_event = std::move(sink)});
  co_return sent ? Result<>() : sent.error();
}

}  // namespace

Task<Result<>> send_image_files(Sandboxes& sandboxes, Image image, wire::EventSink sink,
                                std::stop_token stop) {
  InstancePins pins(sandboxes.collector);
  CO_RETURN_IF_ERROR(sandboxes.images.hold(image, pins));
  const auto instance = co_await sandboxes.collector.claim();
  Result<> sent = instance ? Result<>() : instance.error();
  if (instance) {
    sent = co_await send_root(sandboxes, *instance, std::move(image), std::move(sink),
                              std::move(stop));
    co_await sandboxes.collector.unpin(*instance);
  }
  co_await pins.release();
  co_return sent;
}

}  // namespace paddock
