#include "guest/guest.h"

#include <malloc.h>

#include "guest/boot.h"
#include "guest/container.h"
#include "guest/file_details.h"
#include "guest/files.h"
#include "guest/held_processes.h"
#include "guest/ports.h"
#include "guest/search.h"
#include "guest/transfers.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

// All that a request to the gateway can hold, and what the gateway adds.
constexpr std::size_t max_request_bytes = 66 * mib;

template <class Request>
Result<typename Request::Reply> perform_as_user(const Request& request) {
  const auto account = account_named(request.user);
  if (!account) return account.error();
  return as_account(*account, [&] { return perform(request); });
}

Error abandoned() { return {Code::cancelled, "the caller has gone", {}}; }

}  // namespace

Result<Sockets> open_sockets(bool by_proxy) {
  auto stream =
      by_proxy ? listen_in_container() : bind_loopback(SOCK_STREAM, wire::guest_stream_port);
  if (!stream) return stream.error();
  auto dns = bind_loopback(SOCK_DGRAM, wire::guest_dns_port);
  if (!dns) return dns.error();
  auto redirected = bind_loopback(SOCK_STREAM, wire::guest_redirect_port);
  if (!redirected) return redirected.error();
  return Sockets{std::move(*stream), std::move(*dns), std::move(*redirected), by_proxy};
}

Guest::Guest(Sockets sockets)
    : listener_(std::move(sockets.stream)),
      network_(uplink_, std::move(sockets.dns), std::move(sockets.redirected),
               [this](const std::string& note) { jobs_.add_note(note); }),
      service_(max_request_bytes),
      own_environment_(sockets.by_proxy ? image_environment() : StringMap()),
      by_proxy_(sockets.by_proxy) {
  using namespace wire;
  service_.on<Resume>([this](Resume request, auto&) {
    return ready<Result<Resume::Reply>>(resume(std::move(request)));
  });
  service_.on<Quiesce>(std::bind_front(&Guest::quiesce, this));
  service_.on<ReadSetup>(std::bind_front(&Setup::read, &setup_));
  service_.on<RunHook>(std::bind_front(&Guest::run_hook, this));
  service_.on<ReadCounters>(
      [](auto, auto&) { return ready<Result<ReadCounters::Reply>>(read_counters()); });
  service_.on<ConnectPort>(std::bind_front(&Guest::connect_port, this));
  offer_jobs();
  offer_files();
  offer_contexts();
}

void Guest::offer_jobs() {
  using namespace wire;

  service_.on<RunJob>(std::bind_front(&Guest::run_job, this));
  service_.on<ReadJob>([this](ReadJob request, auto& call) {
    return request.id.starts_with("cell_") ? ready<Result<JobReport>>(contexts_.peek(request))
                                           : jobs_.read(std::move(request), call);
  });
  service_.on<FollowJob>(std::bind_front(&Jobs::follow, &jobs_));
  service_.on<SignalJob>(
      [this](const auto& request, auto&) { return ready(jobs_.signal(request)); });
  service_.on<FeedJob>([this](FeedJob request, auto&) { return jobs_.feed(std::move(request)); });
  service_.on<ListJobs>(
      [this](auto, auto&) { return ready<Result<ListJobs::Reply>>(jobs_.list()); });

  service_.on<AddNote>([this](const auto& request, auto&) {
    jobs_.add_note(request.text);
    return ready<Result<Empty>>(Empty{});
  });
}

void Guest::offer_contexts() {
  using namespace wire;
  service_.on<RunCell>(std::bind_front(&Guest::run_cell<RunCell>, this));
  service_.on<RunCellIn>(std::bind_front(&Guest::run_cell<RunCellIn>, this));
  service_.on<InterruptCell>([this](const auto& request, auto&) {
    contexts_.interrupt(request.id);
    return ready<Result<Empty>>(Empty{});
  });
  service_.on<ListContexts>(
      [this](auto, auto&) { return ready<Result<ListContexts::Reply>>(contexts_.list()); });
  service_.on<RemoveContext>(
      [this](const auto& request, auto&) { return contexts_.remove(request.id); });
}

void Guest::offer_files() {
  using namespace wire;
  const auto look = [](const auto& request, auto&) { return ready(perform_as_user(request)); };
  service_.on<ReadFile>(look);
  service_.on<ListFiles>(look);
  service_.on<StatFile>(look);
  service_.on<DescribeFile>(&describe_file);
  service_.on<RemoveFile>(std::bind_front(&Guest::remove_file, this));
  service_.on<MakeFolder>(std::bind_front(&Guest::change_file<MakeFolder>, this));
  service_.on<RenameFile>(std::bind_front(&Guest::change_file<RenameFile>, this));
  service_.on<SetPermissions>(std::bind_front(&Guest::change_file<SetPermissions>, this));
  service_.on<StartWatch>(std::bind_front(&Guest::start_watch, this));
  service_.on<ReadWatch>(std::bind_front(&Watches::read, &watches_));
  service_.on<EndWatch>(
      [this](const auto& request, auto&) { return ready(watches_.end(request.id)); });
  service_.on<SendFile>(&send_file);
  service_.on<SendTree>(&send_tree);
  service_.on<ReceiveFile>(std::bind_front(&Guest::take_in<ReceiveFile>, this));
  service_.on<ReceiveTree>(std::bind_front(&Guest::take_in<ReceiveTree>, this));
  service_.on<WriteFile>(std::bind_front(&Guest::change_file<WriteFile>, this));
  service_.on<EditFile>(std::bind_front(&Guest::change_file<EditFile>, this));
  service_.on<ApplyEdits>(std::bind_front(&Guest::change_file<ApplyEdits>, this));
  service_.on<SearchFiles>(std::bind_front(&Guest::search_files, this));
}

Task<> Guest::serve() {
  spawn(network_.serve_dns());
  spawn(network_.serve_tcp(by_proxy_));
  while (Fd connection = co_await listener_.accept())
    spawn(take_connection(std::make_shared<Descriptor>(std::move(connection))));
}

Task<> Guest::take_connection(std::shared_ptr<Descriptor> connection) {
  const auto earlier = uplink_.current();
  std::string header;
  if (!co_await fill(*connection, header, wire::frame_header_bytes)) co_return;
  std::string_view bytes = header;
  if (const auto frame = wire::take_frame(bytes).value_or(std::nullopt);
      frame && frame->type == wire::FrameType::attach) {
    if (earlier) earlier->attach(*frame, connection);
    co_return;
  }
  const auto link = wire::Mux::start(with_prefix(std::move(connection), std::move(header)),
                                     {.side = wire::Mux::Side::accepted,
                                      .max_incoming = 4096,
                                      .serve = std::bind_front(&wire::Service::serve, &service_)});
  uplink_.replace(link);
  co_await end_leases_with(link);
}

Task<> Guest::end_leases_with(std::shared_ptr<wire::Mux> link) {
  co_await link->ended();
  jobs_.kill_leased();
}

Task<Result<Empty>> Guest::run_hook(wire::RunHook request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return co_await setup_.take_hook(std::move(request));
}

wire::Resume::Reply Guest::resume(wire::Resume request) {
  if (by_proxy_) release_held_processes();  // If a copy was cut off.
  record_hostname(request.hostname);
  request.environment.insert(own_environment_.begin(), own_environment_.end());
  jobs_.set_environment(std::move(request.environment));
  if (request.runs_containers) docker_.listen();
  docker_.resume();

  std::ignore = trust_authority(request.authority);  // With a full disk, the next resume does it.
  if (request.setup) setup_.begin(std::move(*request.setup));
  quiesced_ = false;
  resumed_.notify();
  return {.takes_side_connections = !by_proxy_};
}

Task<Result<Empty>> Guest::quiesce(wire::Quiesce request, wire::Incoming& /*call*/) {
  quiesced_ = true;
  if (request.saves_memory) co_await docker_.pause();
  ::malloc_trim(0);
  co_return Empty{};
}

Task<Result<Empty>> Guest::connect_port(wire::ConnectPort request, wire::Incoming& call) {
  co_await docker_.wait_until_resumed();
  co_return co_await connect_to_port(request, call);
}

Task<> Guest::wait_for_resume(const wire::Channel& channel) {
  do {
    co_await resumed_.wait_until([&] { return !quiesced_ || channel.closed(); });
    co_await docker_.wait_until_resumed();
  } while (quiesced_ && !channel.closed());
}

Task<Result<wire::JobReport>> Guest::run_job(wire::RunJob request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return co_await jobs_.run(std::move(request), call);
}

Task<Result<Empty>> Guest::remove_file(wire::RemoveFile request, wire::Incoming& call) {
  constexpr std::size_t entries_at_once = 64;
  const auto account = account_named(request.user);
  if (!account) co_return account.error();
  auto removal = as_account(*account, [&] { return begin_removal(request); });
  if (!removal) co_return removal.error();
  for (;; co_await sleep_for(0s)) {
    co_await wait_for_resume(*call.channel);
    if (call.channel->closed()) co_return abandoned();
    const auto done = as_account(*account, [&] { return removal->advance(entries_at_once); });
    if (!done) co_return done.error();
    if (*done) co_return Empty{};
  }
}

template <class Request>
Task<Result<wire::RunCell::Reply>> Guest::run_cell(Request request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  co_return co_await contexts_.run(std::move(request), call);
}

Task<Result<wire::SearchFiles::Reply>> Guest::search_files(wire::SearchFiles request,
                                                           wire::Incoming& call) {
  const auto permit = co_await searching_.acquire();
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return co_await search_in_child(std::move(request));
}

Task<Result<Empty>> Guest::start_watch(wire::StartWatch request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return watches_.start(request);
}

template <class Request>
Task<Result<typename Request::Reply>> Guest::change_file(Request request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return perform_as_user(request);
}

template <class Request>
Task<Result<wire::Moved>> Guest::take_in(Request request, wire::Incoming& call) {
  co_await wait_for_resume(*call.channel);
  if (call.channel->closed()) co_return abandoned();
  co_return co_await receive(std::move(request), *call.channel);
}

}  // namespace paddock::guest
