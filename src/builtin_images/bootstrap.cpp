#include "builtin_images/bootstrap.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "builtin_images/image.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr auto extend_script =
#include "embedded/images/extend.sh.inc"
    ;

constexpr auto debian_suite = "trixie";
// mmdebstrap would find this by itself only with gpg, and Ubuntu's apt does not trust it.
constexpr auto debian_keyring = "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg";

// In namespaces of its own, neither a mount nor a process of the build can outlive it.
Command confined(Strings argv) {
  Command command{.argv = std::move(argv),
                  .setup = {step::DieWithParent{}, step::Unshare{CLONE_NEWNS},
                            step::Mount{.target = "/", .flags = MS_REC | MS_PRIVATE},
                            step::Mount{.source = "proc", .target = "/proc", .type = "proc"}},
                  .own_pid_namespace = true};
  for (const char* name : {"http_proxy", "https_proxy", "no_proxy"}) {
    const auto value = environment_variable(name);
    if (!value.empty()) command.environment.push_back(fmt::format("{}={}", name, value));
  }
  return command;
}

// Turns the log of mmdebstrap, apt and dpkg into a few lines for people.
class ProgressFilter {
 public:
  explicit ProgressFilter(const LineSink& progress) : progress_(progress) {}

  void operator()(std::string_view line) {
    if (line.starts_with("I: ") && line.ends_with("...") && line.size() < 80) {
      progress_(line.substr(3, line.size() - 6));
    }
    count(line, "Get:", downloaded_, "downloaded");
    count(line, "Unpacking ", unpacked_, "unpacked");
    count(line, "Setting up ", configured_, "set up");
  }

 private:
  void count(std::string_view line, std::string_view prefix, int& counter, std::string_view verb) {
    if (line.starts_with(prefix) && ++counter % 100 == 0) {
      progress_(fmt::format("{} {} packages", verb, counter));
    }
  }

  const LineSink& progress_;
  int downloaded_ = 0;
  int unpacked_ = 0;
  int configured_ = 0;
};

Result<> seal(const std::string& root, const std::string& name, Sha256& digest,
              std::map<ino_t, std::string>& seen) {
  const std::string path = root + name;
  struct stat info{};
  if (::lstat(path.c_str(), &info) != 0) return os_error("examine", path);
  if (const auto [first, is_new] = seen.emplace(info.st_ino, name); !is_new) {
    digest.add(fmt::format("{} is {}\n", name, first->second));
    return {};
  }

  // Changing the owner clears the set-id bits, so the mode is set again.
  // What a layer copied from below has been moved already.
  const auto moved = [](uid_t id) { return first_sandbox_id + (id % sandbox_id_count); };
  if (::lchown(path.c_str(), moved(info.st_uid), moved(info.st_gid)) != 0 ||
      (!S_ISLNK(info.st_mode) && ::chmod(path.c_str(), info.st_mode & 07777U) != 0)) {
    return os_error("change the owner of", path);
  }

  Result<std::string> content;
  if (S_ISREG(info.st_mode)) content = read_file(path, SIZE_MAX);
  if (S_ISLNK(info.st_mode)) content = std::filesystem::read_symlink(path).string();
  if (!content) return content.error();
  digest.add(fmt::format("{} {:o} {} {} {} {}\n", name, info.st_mode, info.st_uid, info.st_gid,
                         info.st_mtime, content->size()));
  digest.add(*content);

  if (!S_ISDIR(info.st_mode)) return {};
  for (const auto& child : list_folder(path)) {
    RETURN_IF_ERROR(seal(root, fmt::format("{}/{}", name, child), digest, seen));
  }
  return {};
}

}  // namespace

Result<> bootstrap(const Recipe& recipe, const std::string& below, const std::string& draft,
                   const LineSink& progress) {
  RETURN_IF_ERROR(make_folder(draft));
  const std::string script = draft + "/customize.sh";
  RETURN_IF_ERROR(replace_file(script, recipe.customize, 0755));
  for (const auto& [name, text] : recipe.files)
    RETURN_IF_ERROR(replace_file(fmt::format("{}/{}", draft, name), text, 0644));
  std::string packages(recipe.packages);
  std::ranges::replace(packages, '\n', ' ');

  const std::string retry = fmt::format("then run `paddock image build {}`.", recipe.name);
  const auto run = [&](std::string_view mirror, Strings argv) -> Result<> {
    const auto built = run_command(confined(std::move(argv)), 2h, ProgressFilter(progress));
    if (built) return {};
    return Error{
        built.error().code, built.error().cause,
        fmt::format("Check the disk space and that {}'s mirror can be reached, {}", mirror, retry)};
  };
  if (!below.empty()) {
    RETURN_IF_ERROR(run("Debian", {"sh", "-c", extend_script, "sh", below, draft, packages}));
    return remove_tree(draft + "/work");
  }

  Strings install{"mmdebstrap",
                  "--verbose",
                  "--mode=root",
                  "--variant=apt",
                  "--include=" + join(split(packages, ' '), ","),
                  "--dpkgopt=path-exclude=/usr/share/doc/*",
                  "--dpkgopt=path-include=/usr/share/doc/*/copyright",
                  "--dpkgopt=path-exclude=/usr/share/locale/*",
                  "--customize-hook=sh " + shell_word(script) + " \"$1\""};
  if (recipe.distribution == Distribution::debian) {
    install.insert(install.end(), {debian_keyring, debian_suite, draft + "/root"});
    RETURN_IF_ERROR(run("Debian", std::move(install)));
  } else {
    // Not every machine has a package with Ubuntu's key, but our own Debian has.
    const std::string keys = draft + "/keys";
    RETURN_IF_ERROR(
        run("Debian", {"mmdebstrap", "--mode=root", "--variant=extract", "--include=ubuntu-keyring",
                       debian_keyring, debian_suite, keys}));
    install.insert(install.end(),
                   {"--keyring=" + keys + "/usr/share/keyrings/ubuntu-archive-keyring.gpg",
                    "--components=main,universe", "noble", draft + "/root"});
    RETURN_IF_ERROR(run("Ubuntu", std::move(install)));
    RETURN_IF_ERROR(remove_tree(keys));
  }
  // Device nodes are of no use in a user namespace, and the host binds its own over /dev.
  RETURN_IF_ERROR(remove_tree(draft + "/root/dev"));
  return make_folder(draft + "/root/dev");
}

Result<std::string> seal_tree(const std::string& root) {
  Sha256 digest;
  std::map<ino_t, std::string> seen;
  RETURN_IF_ERROR(seal(root, "", digest, seen));
  return digest.hex();
}

}  // namespace paddock
