#include "features/oauth/clients.h"

#include "base/ids.h"
#include "base/time_limit.h"
#include "base/units.h"
#include "features/oauth/redirects.h"

namespace paddock {
namespace {

constexpr std::size_t max_unused_clients = 1000;
constexpr std::size_t max_redirect_uris = 10;
constexpr std::size_t max_document_bytes = 16 * kib;
constexpr Milliseconds document_lifetime = 1h;
constexpr std::size_t most_in_a_minute = 60;
constexpr std::ptrdiff_t most_from_one_address = 20;

Result<OAuthClient> client_from(std::string id, const json::value& metadata) {
  const std::string name = one_line(trim(text_in(metadata, "client_name")), 100);
  OAuthClient client{std::move(id), name.empty() ? "A client without a name" : name,
                     strings_in(metadata, "redirect_uris"), unix_ms()};
  if (client.redirect_uris.empty() || client.redirect_uris.size() > max_redirect_uris)
    return Error{
        Code::invalid_argument, "the client's redirect_uris is not a list of 1 to 10 URIs", {}};
  for (const auto& uri : client.redirect_uris) RETURN_IF_ERROR(check_redirect_uri(uri));
  return client;
}

}  // namespace

void OAuthClient::describe(Fields<OAuthClient>& fields) {
  fields.required("id", &OAuthClient::id);
  fields.required("name", &OAuthClient::name);
  fields.required("redirect_uris", &OAuthClient::redirect_uris);
  fields.required("created_unix_ms", &OAuthClient::created_unix_ms);
}

Result<> OAuthClients::take_turn(Recent& recent, const std::string& from) {
  while (!recent.empty() && recent.front().first < Clock::now()) recent.pop_front();
  if (recent.size() >= most_in_a_minute ||
      std::ranges::count(recent, from, &Recent::value_type::second) >= most_from_one_address)
    return Error{Code::exhausted, "too many clients are connecting", "Try again in a minute."};
  recent.emplace_back(after(1min), from);
  return {};
}

// The oldest of those to which nobody has granted anything gives way. At the permitted rate that
// takes longer than a sign-in may.
Task<Result<>> OAuthClients::make_room() {
  std::set<std::string_view> used;
  for (const auto& entry : accounts_.keys().all()) used.insert(entry.second.client);
  std::vector<const OAuthClient*> unused;
  for (const auto& entry : registered_.all()) {
    if (!used.contains(entry.second.id)) unused.push_back(&entry.second);
  }
  if (unused.size() < max_unused_clients) co_return Result<>();
  CO_RETURN_IF_ERROR(co_await registered_.remove(
      "", std::ranges::min(unused, {}, &OAuthClient::created_unix_ms)->id));
  co_return Result<>();
}

Task<Result<OAuthClient>> OAuthClients::add(json::value metadata, std::string from) {
  const auto client = client_from(new_id("client"), metadata);
  if (!client) co_return client;
  CO_RETURN_IF_ERROR(take_turn(registrations_, from));
  const auto permit = co_await adding_.acquire();
  CO_RETURN_IF_ERROR(co_await make_room());
  co_return co_await registered_.put("", client->id, *client);
}

Task<Result<OAuthClient>> OAuthClients::fetch(std::string id) {
  const auto url = Url::parse(id);
  if (!url || url->text() != id || url->path() == "/" || id.size() > 1000 ||
      (url->path() + "/").find("/../") != std::string::npos ||
      (url->path() + "/").find("/./") != std::string::npos)
    co_return Error{Code::invalid_argument, "it is not a plain https URL with a path", {}};
  const TimeLimit limit(10s);
  const auto response =
      co_await web_.send({.url = *url, .headers = {{{"Accept", "application/json"}}}},
                         max_document_bytes, limit.token());
  // Whoever asks has not signed in, and must not learn what a name resolves to.
  if (!response) {
    co_return Error{
        Code::invalid_argument, "its document is out of reach, or over 16 KiB",
        "The gateway's settings must allow its host for web_fetch, in web.fetch.egress."};
  }
  const json::value document = response->document();
  if (response->head.status != 200 || text_in(document, "client_id") != id)
    co_return Error{
        Code::invalid_argument, "that URL has no JSON document with this client_id", {}};
  const std::string method = text_in(document, "token_endpoint_auth_method");
  if (!method.empty() && method != "none" &&
      std::ranges::count(strings_in(document, "token_endpoint_auth_methods_supported"), "none") ==
          0)
    co_return Error{Code::invalid_argument, "it insists on " + quote(method),
                    "This gateway takes only public clients."};
  co_return client_from(std::move(id), document);
}

Task<Result<OAuthClient>> OAuthClients::find(std::string id, std::string from) {
  if (const OAuthClient* client = registered_.find("", id)) co_return *client;
  if (!OAuthClient{id}.has_document()) {
    co_return Error{Code::invalid_argument, "there is no client " + quote(id),
                    "Remove this server from the client and add it again, so that it registers."};
  }
  // A client in use is remembered, so that strangers who use up the rate do not shut it out.
  std::erase_if(fetched_, [](const auto& entry) {
    return entry.second.created_unix_ms + document_lifetime.count() < unix_ms();
  });
  if (const auto found = fetched_.find(id); found != fetched_.end()) co_return found->second;
  CO_RETURN_IF_ERROR(take_turn(fetches_, from));
  auto client = co_await fetch(id);
  if (!client) co_return client.error().during("the client " + quote(id));
  if (fetched_.size() < max_unused_clients) fetched_[id] = *client;
  co_return client;
}

}  // namespace paddock
