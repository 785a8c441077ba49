#pragma once

#include "guest/contexts.h"
#include "guest/docker_engine.h"
#include "guest/jobs.h"
#include "guest/network.h"
#include "guest/setup.h"
#include "guest/uplink.h"
#include "guest/watches.h"
#include "wire/file_protocol.h"
#include "wire/rpc.h"
#include "wire/search_protocol.h"

namespace paddock::guest {

struct Sockets {
  Fd stream;
  Fd dns;
  Fd redirected;
  bool by_proxy = false;  // Nothing is redirected, and programs come there by themselves.
};

Result<Sockets> open_sockets(bool by_proxy);

// Connects the gateway's requests to the parts of the guest.
class Guest {
 public:
  explicit Guest(Sockets sockets);

  // Never returns.
  Task<> serve();

 private:
  Task<> take_connection(std::shared_ptr<Descriptor> connection);
  Task<> end_leases_with(std::shared_ptr<wire::Mux> link);
  Task<Result<Empty>> run_hook(wire::RunHook request, wire::Incoming& call);
  Task<> wait_for_resume(const wire::Channel& channel);
  Task<Result<wire::JobReport>> run_job(wire::RunJob request, wire::Incoming& call);
  template <class Request>
  Task<Result<typename Request::Reply>> change_file(Request request, wire::Incoming& call);
  Task<Result<Empty>> remove_file(wire::RemoveFile request, wire::Incoming& call);
  template <class Request>
  Task<Result<wire::RunCell::Reply>> run_cell(Request request, wire::Incoming& call);
  Task<Result<wire::SearchFiles::Reply>> search_files(wire::SearchFiles request,
                                                      wire::Incoming& call);
  Task<Result<Empty>> start_watch(wire::StartWatch request, wire::Incoming& call);
  void offer_jobs();
  void offer_files();
  void offer_contexts();
  template <class Request>
  Task<Result<wire::Moved>> take_in(Request request, wire::Incoming& call);
  wire::Resume::Reply resume(wire::Resume request);
  Task<Result<Empty>> quiesce(wire::Quiesce request, wire::Incoming& call);
  Task<Result<Empty>> connect_port(wire::ConnectPort request, wire::Incoming& call);

  Descriptor listener_;
  Uplink uplink_;
  Jobs jobs_;
  Setup setup_{jobs_};
  Contexts contexts_{jobs_};
  Watches watches_;
  DockerEngine docker_{jobs_};
  Network network_;
  wire::Service service_;
  StringMap own_environment_;
  bool by_proxy_;
  bool quiesced_ = false;
  AsyncCondition resumed_;
  Semaphore searching_{4};
};

}  // namespace paddock::guest
