#include "archive/tar.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "base/units.h"

namespace paddock {
namespace {

using namespace std::string_view_literals;

struct Span {
  std::size_t offset;
  std::size_t length;

  [[nodiscard]] std::string_view in(std::string_view header) const {
    return header.substr(offset, length);
  }
};

constexpr Span name_field{0, 100};
constexpr Span mode_field{100, 8};
constexpr Span user_field{108, 8};
constexpr Span group_field{116, 8};
constexpr Span size_field{124, 12};
constexpr Span time_field{136, 12};
constexpr Span checksum_field{148, 8};
constexpr std::size_t type_offset = 156;
constexpr Span target_field{157, 100};
constexpr Span magic_field{257, 8};
constexpr Span prefix_field{345, 155};

constexpr std::string_view type_flags = "05216";  // In the order of TarEntry::Type.
constexpr std::int64_t max_extension_bytes = mib;
constexpr std::string_view capabilities_key = "SCHILY.xattr.security.capability";

Error corrupt(std::string_view why) {
  return {Code::invalid_argument, "not a valid tar archive: " + std::string(why),
          "Send a whole archive, without compression."};
}

std::int64_t padding_for(std::int64_t size) {
  constexpr std::int64_t block = tar_block_bytes;
  return (block - (size % block)) % block;
}

std::string until_nul(std::string_view text) {
  return std::string(text.substr(0, text.find('\0')));
}

std::int64_t checksum(std::string_view header) {
  std::int64_t sum = std::int64_t{' '} * checksum_field.length;
  for (const char c : header) sum += static_cast<unsigned char>(c);
  for (const char c : checksum_field.in(header)) sum -= static_cast<unsigned char>(c);
  return sum;
}

// In octal, or in base 256 behind a mark if that is too long.
void put_number(std::string& header, Span field, std::int64_t number) {
  auto rest = static_cast<std::uint64_t>(std::max<std::int64_t>(number, 0));
  const bool octal = rest >> (3 * (field.length - 1)) == 0;
  for (std::size_t i = field.length - (octal ? 1 : 0); i-- > 0; rest >>= octal ? 3U : 8U) {
    header[field.offset + i] = static_cast<char>(octal ? '0' + (rest & 7U) : rest & 255U);
  }
  if (!octal) header[field.offset] = '\x80';
}

// -1 if it is negative, too large or no number.
std::int64_t number_in(std::string_view field) {
  const bool binary = field[0] == '\x80';
  const std::string digits(binary ? field.substr(1) : trim(until_nul(field)));
  std::int64_t number = 0;
  for (const char c : digits) {
    if (number > INT64_MAX / 512 || (!binary && (c < '0' || c > '7'))) return -1;
    number = binary ? (number * 256) + static_cast<unsigned char>(c) : (number * 8) + (c - '0');
  }
  return number;
}

void append_block(std::string& out, const TarEntry& entry, char type) {
  std::string header(tar_block_bytes, '\0');
  entry.path.copy(&header[name_field.offset], name_field.length);
  entry.target.copy(&header[target_field.offset], target_field.length);
  put_number(header, mode_field, entry.mode);
  put_number(header, user_field, entry.user);
  put_number(header, group_field, entry.group);
  put_number(header, size_field, entry.size);
  put_number(header, time_field, entry.modified_unix);
  header[type_offset] = type;
  "ustar  "sv.copy(&header[magic_field.offset], magic_field.length);
  put_number(header, checksum_field, checksum(header));
  out += header;
}

void append_if_long(std::string& out, const std::string& text, char type) {
  if (text.size() <= name_field.length) return;
  append_block(out, {.path = "././@LongLink", .size = std::ssize(text) + 1}, type);
  out.append(text).push_back('\0');
  append_tar_padding(out, std::ssize(text) + 1);
}

void append_capabilities(std::string& out, const std::string& value) {
  const std::string rest = " " + std::string(capabilities_key) + "=" + value + "\n";
  // The length counts its own two digits.
  const std::string record = std::to_string(rest.size() + 2) + rest;
  append_block(out, {.path = "././@PaxHeader", .size = std::ssize(record)}, 'x');
  append_tar_padding(out += record, std::ssize(record));
}

TarEntry entry_in(std::string_view header) {
  TarEntry entry{.path = until_nul(name_field.in(header)),
                 .mode = number_in(mode_field.in(header)),
                 .user = number_in(user_field.in(header)),
                 .group = number_in(group_field.in(header)),
                 .modified_unix = std::max<std::int64_t>(number_in(time_field.in(header)), 0),
                 .size = number_in(size_field.in(header)),
                 .target = until_nul(target_field.in(header))};
  const std::string prefix = until_nul(prefix_field.in(header));
  if (magic_field.in(header).starts_with("ustar\0"sv) && !prefix.empty()) {
    entry.path = prefix + "/" + entry.path;
  }
  const char flag = header[type_offset];
  const auto type = flag == '\0' || flag == '7' ? 0 : type_flags.find(flag);
  entry.type = static_cast<TarEntry::Type>(std::min(type, type_flags.size() - 1));
  return entry;
}

// With what the extensions before it have said.
void complete(TarEntry& entry, const std::map<std::string, std::string>& overrides) {
  for (const auto& [key, value] : overrides) {
    if (key == "path") entry.path = value;
    if (key == "linkpath") entry.target = value;
    if (key == capabilities_key) entry.capabilities = value;
    if (key == "size") entry.size = parse_integer(value).value_or(-1);
    if (key == "uid") entry.user = parse_integer(value).value_or(-1);
    if (key == "gid") entry.group = parse_integer(value).value_or(-1);
  }
  if (entry.type == TarEntry::Type::file && entry.path.ends_with('/'))
    entry.type = TarEntry::Type::folder;
  if (entry.type != TarEntry::Type::file && entry.type != TarEntry::Type::other) entry.size = 0;
}

}  // namespace

void append_tar_header(std::string& out, const TarEntry& entry) {
  if (!entry.capabilities.empty()) append_capabilities(out, entry.capabilities);
  append_if_long(out, entry.target, 'K');
  append_if_long(out, entry.path, 'L');
  append_block(out, entry, type_flags[static_cast<std::size_t>(entry.type)]);
}

void append_tar_padding(std::string& out, std::int64_t size) {
  out.append(padding_for(size), '\0');
}

void append_tar_end(std::string& out) { out.append(2 * tar_block_bytes, '\0'); }

Result<TarParser::Piece> TarParser::take(std::string_view& bytes) {
  const auto cut = [&](std::int64_t most) {
    const auto part = bytes.substr(0, most);
    bytes.remove_prefix(part.size());
    return part;
  };
  if (content_left_ > 0) {
    const auto content = cut(content_left_);
    content_left_ -= std::ssize(content);
    if (extension_ == 0) return Piece{.content = content, .entry_ends = content_left_ == 0};
    buffer_ += content;
    RETURN_IF_ERROR(content_left_ == 0 ? read_extension() : Result<>());
  } else if (padding_left_ > 0) {
    padding_left_ -= std::ssize(cut(padding_left_));
  } else if (ended_) {
    bytes = {};
  } else {
    buffer_ += cut(std::int64_t{tar_block_bytes} - std::ssize(buffer_));
    if (buffer_.size() == tar_block_bytes) return read_header();
  }
  return Piece{};
}

Result<TarParser::Piece> TarParser::read_header() {
  const std::string header = std::exchange(buffer_, {});
  begun_ = true;
  ended_ = header.find_first_not_of('\0') == std::string::npos;
  if (ended_) return Piece{};
  if (number_in(checksum_field.in(header)) != checksum(header))
    return corrupt("a header's checksum is wrong");

  TarEntry entry = entry_in(header);
  const char flag = header[type_offset];
  if (flag == 'S') return corrupt("it holds a sparse file");
  const bool extends = "LKxg"sv.find(flag) != std::string_view::npos;
  if (!extends) complete(entry, std::exchange(overrides_, {}));
  if (std::min({entry.size, entry.mode, entry.user, entry.group}) < 0 ||
      (extends && entry.size > max_extension_bytes)) {
    return corrupt("a number in a header is out of range");
  }
  content_left_ = entry.size;
  padding_left_ = padding_for(entry.size);
  extension_ = extends && entry.size > 0 ? flag : '\0';
  if (extends) return Piece{};
  return Piece{.entry = std::move(entry), .entry_ends = content_left_ == 0};
}

Result<> TarParser::read_extension() {
  const std::string text = std::exchange(buffer_, {});
  if (extension_ == 'L') overrides_["path"] = until_nul(text);
  if (extension_ == 'K') overrides_["linkpath"] = until_nul(text);
  // A record of pax is "LENGTH KEY=VALUE\n".
  for (std::string_view rest = text; extension_ == 'x' && !rest.empty();) {
    const auto space = rest.find(' ');
    const auto equals = rest.find('=', space);
    const auto length = static_cast<std::size_t>(parse_integer(rest.substr(0, space)).value_or(0));
    if (length == 0 || length > rest.size() || equals >= length - 1)
      return corrupt("a pax record is malformed");
    const std::string key(rest.substr(space + 1, equals - space - 1));
    if (key.starts_with("GNU.sparse")) return corrupt("it holds a sparse file");
    if (key == "path" || key == "linkpath" || key == "size" || key == "uid" || key == "gid") {
      overrides_[key] = until_nul(rest.substr(equals + 1, length - equals - 2));
    }
    if (key == capabilities_key) overrides_[key] = rest.substr(equals + 1, length - equals - 2);
    rest.remove_prefix(length);
  }
  return {};
}

Result<> TarParser::finish(bool needs_end_mark) const {
  const bool between_entries =
      begun_ && content_left_ == 0 && buffer_.empty() && overrides_.empty();
  if (needs_end_mark ? ended_ : between_entries) return {};
  return corrupt("it ends early");
}

}  // namespace paddock
