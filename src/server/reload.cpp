#include "server/reload.h"

#include <csignal>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/log.h"
#include "base/loop.h"
#include "crypto/base64.h"
#include "dispatch/call_metrics.h"

namespace paddock {
namespace {

Result<SettingsFile> read_named(const std::string& path) {
  const auto text = read_file(path);
  if (!text) return Error{text.error().code, text.error().cause, "Check gateway.tls."};
  return SettingsFile{path, *text};
}

Result<TlsContext> context_of(const Result<SettingsFile>& certificate,
                              const Result<SettingsFile>& key) {
  if (!certificate) return certificate.error().during("cannot use the certificate");
  if (!key) return key.error().during("cannot use the key");
  return TlsContext::for_server({certificate->name, certificate->text}, {key->name, key->text});
}

json::object encode_file(const Result<SettingsFile>& file) {
  if (!file) return {{"error", encode_error(file.error())}};
  // A file with a mistake need not be text.
  return {{"name", file->name}, {"base64", to_base64(file->text)}};
}

Result<SettingsFile> decode_file(const json::value& file) {
  if (const auto& error = member(file, "error"); !error.is_null()) return decode_error(error);
  return SettingsFile{text_in(file, "name"), from_base64(text_in(file, "base64")).value_or("")};
}

Task<Result<json::value>> ask_for_files(Stream& lender) {
  CO_RETURN_IF_ERROR(co_await lender.write("?"));
  std::string line;
  for (bool open = true; open && !line.ends_with('\n');)
    open = (co_await lender.read(line, chunk_bytes)).value_or(0) > 0;
  co_return parse_json(line);
}

bool reload_profiles(const json::value& files, Sandboxes& sandboxes) {
  const auto file = decode_file(member(files, "settings"));
  auto settings = file ? parse_settings(file->text, file->name) : file.error();
  if (!settings) {
    log("keeping the old profiles: {}", settings.error().text());
    return false;
  }
  log("reloaded {} profiles; other settings wait for a restart", settings->profiles.size());
  sandboxes.replace_profiles(std::move(settings->profiles));
  return true;
}

bool reload_tls(const json::value& files, TlsContext& tls) {
  auto newer =
      context_of(decode_file(member(files, "certificate")), decode_file(member(files, "key")));
  if (!newer) {
    log("keeping the old certificate: {}", newer.error().text());
    return false;
  }
  log("reloaded the certificate");
  tls = std::move(*newer);
  return true;
}

}  // namespace

Result<TlsContext> load_tls(const TlsFiles& files) {
  return context_of(read_named(files.certificate), read_named(files.key));
}

Task<> lend_settings(Fd socket, std::string file, std::optional<TlsFiles> tls) {
  Descriptor gateway(std::move(socket));
  for (std::string asked; co_await fill(gateway, asked, 1); asked.clear()) {
    const auto read = read_settings_file(file);
    json::object answer{{"settings", encode_file(read)}};
    // A mistake in the settings does not keep a renewed certificate out.
    if (const auto now = read ? parse_settings(read->text, read->name) : read.error();
        tls && now && now->tls)
      tls = now->tls;
    if (tls) {
      answer["certificate"] = encode_file(read_named(tls->certificate));
      answer["key"] = encode_file(read_named(tls->key));
    }
    std::ignore = co_await gateway.write(to_text(answer) + "\n");
  }
}

Task<> reload_on_hang_up(Fd socket, Sandboxes& sandboxes, GatewayMetrics& metrics,
                         std::optional<TlsContext>& tls) {
  Descriptor lender(std::move(socket));
  SignalSet hang_ups{SIGHUP};
  while (true) {
    co_await hang_ups.next();
    const auto files = co_await ask_for_files(lender);
    if (!files) {
      log("cannot reload: {}", files.error().text());
      metrics.settings_failed = true;
      continue;
    }
    const bool has_tls = !tls || reload_tls(*files, *tls);
    metrics.settings_failed = !reload_profiles(*files, sandboxes) || !has_tls;
  }
}

}  // namespace paddock
