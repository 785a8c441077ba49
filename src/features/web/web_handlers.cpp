#include "features/web/web_handlers.h"

#include <fmt/format.h>

#include "api/web.h"
#include "base/utf8.h"

namespace paddock {
namespace {

constexpr std::size_t piece_bytes = 24'000;

class WebHandlers {
 public:
  WebHandlers(WebSearch& search, WebFetch& fetch) : search_(search), fetch_(fetch) {}

  Task<Result<api::Search::Reply>> run(Call& call, api::Search args) const {
    if (trim(args.query).empty())
      co_return Error{Code::invalid_argument, "the query is empty", "Say what to search for."};
    auto answer = co_await search_.search(call.caller, args.query, call.stop);
    if (!answer) co_return answer.error();
    call.mask.add([secrets = answer->secrets] { return secrets; });
    for (auto& result : answer->results) {
      for (auto* text : {&result.title, &result.url, &result.snippet}) call.mask.apply(*text);
    }
    co_return api::Search::Reply{std::move(answer->results)};
  }

  Task<Result<api::Fetch::Reply>> run(Call& call, api::Fetch args) const {
    const auto url =
        Url::parse(args.url.find("://") == std::string::npos ? "https://" + args.url : args.url);
    if (!url) co_return url.error();
    const auto fetched = co_await fetch_.fetch(call.caller, *url, call.stop);
    if (!fetched) co_return fetched.error();
    const std::string_view all = fetched->page.text;
    const auto piece = without_partial_end(without_partial_start(
        all.substr(std::min<std::size_t>(args.offset, all.size()), piece_bytes)));
    api::Fetch::Reply reply{.url = fetched->url,
                            .title = fetched->page.title,
                            .text = std::string(piece),
                            .confirmation = fetched->confirmation};
    if (piece.end() < all.end()) reply.next_offset = piece.end() - all.begin();
    co_return reply;
  }

  Task<Result<api::ListConfirmations::Reply>> run(Call& call,
                                                  api::ListConfirmations /*args*/) const {
    co_return api::ListConfirmations::Reply{fetch_.waiting(call.caller)};
  }

  Task<Result<Confirmation>> run(Call& call, api::AnswerConfirmation args) const {
    co_return fetch_.answer(call.caller, args.id, args.allow);
  }

 private:
  WebSearch& search_;
  WebFetch& fetch_;
};

}  // namespace

void register_web_handlers(Dispatcher& dispatcher, WebSearch& search, WebFetch& fetch) {
  dispatcher.add(api::WebOperations{}, WebHandlers(search, fetch));
}

}  // namespace paddock
