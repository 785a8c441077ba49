#pragma once

#include "cli/console.h"
#include "cli/login.h"
#include "cli/subcommand.h"
#include "client/rest_client.h"
#include "net/url.h"

namespace paddock::cli {

using ClientPtr = std::shared_ptr<rest::Client>;

// The gateway that this user means: the one in PADDOCK_URL, or else the state folder if one was
// named, or else the saved sign-in. An empty `url` stands for the local gateway.
Result<Login> choose_gateway(const Common& common);

Task<Result<Socket>> connect_remote(Origin origin);

// Connects at the first call. If the gateway is the local one and is not running, root starts it.
Result<ClientPtr> make_client(const Common& common, const Login& gateway);
Result<ClientPtr> make_client(const Common& common);

// An operation by its name, with progress shown on standard error.
Task<Result<json::value>> call(ClientPtr client, std::string_view operation, json::object arguments,
                               std::stop_token stop = {});

Task<Result<json::value>> call_once(Common common, std::string_view operation,
                                    json::object arguments, std::stop_token stop = {});

// Calls it for each value of the option `key`, and prints the names. As with docker, a failure does
// not stop the rest.
Task<Result<int>> for_each(ParsedArgs args, std::string key, std::string_view operation,
                           json::object arguments = {});

// Prints the member `key` of its result as a table with those `columns`.
Task<Result<int>> print_list(ParsedArgs args, std::string_view operation, json::object arguments,
                             std::string_view key, std::string_view columns);
Invoker invoker_of(ClientPtr client);

}  // namespace paddock::cli
