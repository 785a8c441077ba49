#include "client/oci.h"

#include <filesystem>

#include "base/files.h"
#include "net/address.h"

namespace paddock::client {
namespace {

namespace fs = std::filesystem;

bool on_loopback(std::string_view reference) {
  constexpr std::string_view scheme = "docker://";
  if (!reference.starts_with(scheme)) return false;
  reference.remove_prefix(scheme.size());
  const auto place = HostPort::parse(reference.substr(0, reference.find('/')));
  return place &&
         (place->host == "localhost" || place->host == "127.0.0.1" || place->host == "::1");
}

Result<> run_skopeo(const std::string& reference, bool insecure, const std::string& folder,
                    const LineSink& progress, const std::stop_token& stop) {
  Command skopeo{.argv = {"skopeo", "copy", "--dest-decompress"},
                 .environment = current_environment(),
                 .setup = {step::DieWithParent{}},
                 .stop = stop};
  if (insecure || on_loopback(reference)) skopeo.argv.emplace_back("--src-tls-verify=false");
  skopeo.argv.insert(skopeo.argv.end(), {"--", reference, "dir:" + folder});
  return run_command(skopeo, 12h, [&](std::string_view line) {
    if (line.starts_with("Copying blob")) progress(line);
  });
}

// Skopeo's last words, without the fields of its log.
Error explain(const Error& failure, const ImageSource& source) {
  constexpr std::string_view mark = "msg=";
  const auto start = failure.cause.rfind(mark);
  if (start == std::string::npos) return failure;
  std::string said = failure.cause.substr(start + mark.size());
  std::erase_if(said, [](char c) { return c == '"' || c == '\\'; });
  return {Code::unavailable, "cannot fetch " + source.reference + ": " + said,
          "Check the name. A private registry needs `skopeo login`, and one without TLS needs "
          "--insecure."};
}

Result<std::string> blob_path(const std::string& folder, const json::value& descriptor) {
  const auto digest = string_of(member(descriptor, "digest"));
  const auto hex = digest.substr(digest.find(':') + 1);
  if (!hex.empty() && hex.find_first_not_of("0123456789abcdef") == std::string_view::npos)
    return folder + "/" + std::string(hex);
  return Error{Code::invalid_argument, "the image's manifest has a malformed digest",
               "Use an image in the OCI or Docker 2 format."};
}

Result<json::value> read_json(const Result<std::string>& path) {
  const auto text = path ? read_file(*path) : path;
  return text ? parse_json(*text) : text.error();
}

Result<FetchedImage> read_image(const std::string& folder) {
  const auto manifest = read_json(folder + "/manifest.json");
  const auto config =
      manifest ? read_json(blob_path(folder, member(*manifest, "config"))) : manifest;
  if (!config) return config.error();
  if (const auto system = string_of(member(*config, "os")); system != "linux" && !system.empty()) {
    return Error{Code::invalid_argument, "the image is for " + quote(system), "Use one for Linux."};
  }
  FetchedImage image{.user = text_in(member(*config, "config"), "User"),
                     .workdir = text_in(member(*config, "config"), "WorkingDir")};
  for (const auto& entry : strings_in(member(*config, "config"), "Env")) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos)
      image.environment[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  if (const auto* layers = member(*manifest, "layers").if_array()) {
    for (const auto& layer : *layers) {
      auto path = blob_path(folder, layer);
      if (!path) return path.error();
      image.layers.push_back(std::move(*path));
    }
  }
  return image;
}

}  // namespace

ImageSource image_source(const std::string& args) {
  const auto stem = [](const std::string& path) {
    const std::string name = fs::absolute(path + "/").lexically_normal().parent_path().filename();
    return name.substr(0, name.find(".t"));
  };
  if (std::error_code ignored; fs::is_regular_file(args, ignored)) {
    // A docker archive has a manifest.json. Since Docker 25 it is an OCI archive too.
    const bool is_docker =
        output_of({.argv = {"tar", "--force-local", "-tf", args, "manifest.json"}}, 4096)
            .has_value();
    return {(is_docker ? "docker-archive:" : "oci-archive:") + args, stem(args)};
  }
  if (exists(args + "/oci-layout")) return {"oci:" + args, stem(args)};
  for (const std::string_view transport : {"docker://", "docker-daemon:", "containers-storage:"}) {
    if (args.starts_with(transport)) return {args, args.substr(transport.size())};
  }
  for (const std::string_view transport : {"oci:", "oci-archive:", "docker-archive:", "dir:"}) {
    if (args.starts_with(transport)) return {args, stem(args.substr(transport.size()))};
  }
  if (args.starts_with('/') || args.starts_with('.') || args.ends_with(".tar"))
    return {"oci-archive:" + args, stem(args)};
  return {"docker://" + args, args};
}

Result<FetchedImage> fetch_image(const ImageSource& source, bool insecure,
                                 const std::string& folder, const LineSink& progress,
                                 std::stop_token stop) {
  if (auto fetched = run_skopeo(source.reference, insecure, folder, progress, stop); !fetched)
    return explain(fetched.error(), source);
  return read_image(folder);
}

}  // namespace paddock::client
