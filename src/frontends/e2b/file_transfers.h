#pragma once

#include "frontends/e2b/session.h"

namespace paddock::e2b {

// The route /files of a sandbox. Its answers also get those headers.
Task<> serve_files(Visit& visit, http::Headers more = {});

// Answers with a file, or with the range of it that the request asks for. It fails only while
// nothing has been answered. `file` has the arguments that name it.
Task<Result<>> send_file(const Session& session, http::Exchange& exchange, json::object file,
                         http::Headers more = {});

}  // namespace paddock::e2b
