#include "features/web/readable.h"

#include <iconv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/files.h"
#include "base/undo.h"
#include "base/utf8.h"
#include "features/web/html.h"
#include "os/process.h"

namespace paddock {
namespace {

constexpr int input_descriptor = 3;
constexpr std::size_t max_text_bytes = 2 * mib;

Result<std::string> inflated(std::string_view bytes) {
  z_stream stream{};
  ::inflateInit2(&stream, 32 + MAX_WBITS);  // gzip or zlib.
  const Undo end([&] { ::inflateEnd(&stream); });
  std::string out(max_page_bytes + 1, '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  const bool whole = ::inflate(&stream, Z_FINISH) == Z_STREAM_END;
  if (stream.total_out > max_page_bytes)
    return Error{Code::too_large, "the page is over 10 MiB once it is decompressed",
                 "Download it in a sandbox."};
  if (!whole)
    return Error{Code::unavailable, "the page's compression is broken, or is not gzip",
                 "Download it in a sandbox."};
  out.resize(stream.total_out);
  return out;
}

std::string charset_in(std::string_view text) {
  const std::string lower = lowercase(text);
  const auto at = lower.find("charset=");
  const auto start = at == std::string::npos ? at : lower.find_first_not_of("\"' ", at + 8);
  return start == std::string::npos
             ? ""
             : lower.substr(
                   start, lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_", start) -
                              start);
}

// As browsers decide: by a byte-order mark, the header, the page's own word, and then a guess.
std::string charset_of(std::string_view content_type, std::string_view bytes) {
  static const StringMap as_meant{
      {"iso-8859-1", "cp1252"}, {"latin1", "cp1252"}, {"us-ascii", "cp1252"},
      {"gb2312", "gb18030"},    {"gbk", "gb18030"},   {"shift_jis", "cp932"},
      {"x-sjis", "cp932"},      {"euc-kr", "cp949"},  {"ks_c_5601-1987", "cp949"}};
  if (bytes.starts_with("\xef\xbb\xbf")) return "utf-8";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "utf-16";
  std::string name = charset_in(content_type);
  if (name.empty() && content_type.find("html") != std::string_view::npos)
    name = charset_in(bytes.substr(0, 2048));
  if (name.empty()) return valid_utf8_prefix(bytes) == bytes.size() ? "utf-8" : "cp1252";
  return as_meant.contains(name) ? as_meant.at(name) : name;
}

std::string in_utf8(std::string bytes, const std::string& charset) {
  iconv_t converter = ::iconv_open("utf-8", charset.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return repair_utf8(bytes);
  const Undo close([&] { ::iconv_close(converter); });
  std::string out;
  char* input = bytes.data();
  std::array<char, 4096> buffer{};
  for (std::size_t left = bytes.size(); left > 0;) {
    char* output = buffer.data();
    std::size_t room = buffer.size();
    const bool stuck =
        ::iconv(converter, &input, &left, &output, &room) == SIZE_MAX && errno != E2BIG;
    out.append(buffer.data(), output);
    if (stuck && left > 0) {
      out += "\ufffd";
      ++input;
      --left;
    }
  }
  return out.starts_with("\ufeff") ? out.substr(3) : out;
}

}  // namespace

void RawPage::describe(Fields<RawPage>& fields) {
  fields.required("url", &RawPage::url);
  fields.required("content_type", &RawPage::content_type);
  fields.required("content_encoding", &RawPage::content_encoding);
}

void Readable::describe(Fields<Readable>& fields) {
  fields.required("title", &Readable::title);
  fields.required("text", &Readable::text);
}

Result<Readable> read_page(const RawPage& page, std::string bytes) {
  const std::string type = lowercase(page.content_type);
  const auto says = [&](const char* word) { return type.find(word) != std::string::npos; };
  const Error binary{Code::invalid_argument, "the page is " + quote(type) + ", and not text",
                     "Download it in a sandbox."};
  if (!type.empty() && !type.starts_with("text/") && !says("json") && !says("xml") &&
      !says("javascript") && !says("yaml"))
    return binary;
  if (!page.content_encoding.empty() && page.content_encoding != "identity") {
    auto plain = inflated(bytes);
    if (!plain) return plain.error();
    bytes = std::move(*plain);
  }
  const std::string charset = charset_of(type, bytes);
  const std::string text = in_utf8(std::move(bytes), charset);
  if (!says("html") && text.find('\0') != std::string::npos) return binary;
  Readable readable = says("html") ? html_to_text(text, page.url) : Readable{"", text};
  readable.text =
      std::string(without_partial_end(std::string_view(readable.text).substr(0, max_text_bytes)));
  return readable;
}

Result<Readable> read_in_child(const RawPage& page, std::string_view bytes) {
  const Fd input(::memfd_create("page", MFD_CLOEXEC));
  RETURN_IF_ERROR(
      write_all(input.get(), to_text(encode(page)) + "\n" + std::string(bytes), "the page"));
  ::lseek(input.get(), 0, SEEK_SET);
  const auto output = output_of(
      {.argv = {"/proc/self/exe", std::string(page_reader_argument)}, .inherited = {input.get()}},
      8 * max_text_bytes);
  if (!output)
    return Error{Code::too_large, "the page takes over 5 seconds or 1 GiB to read",
                 "Download it in a sandbox."};
  const json::value answer = parse_json(*output).value_or(nullptr);
  return member(answer, "text").is_null() ? decode_error(answer) : decode<Readable>(answer);
}

int run_page_reader() {
  // On top of what is mapped already, which under a sanitizer is terabytes.
  const std::string pages = read_file("/proc/self/statm").value_or("0 0 0 0 0 0");
  const rlim_t data = gib + (parse_integer(split(pages, ' ').at(5)).value_or(0) * ::getpagesize());
  for (const auto& [resource, most] :
       {std::pair(RLIMIT_CPU, rlim_t{5}), std::pair(RLIMIT_DATA, data),
        std::pair(RLIMIT_CORE, rlim_t{0})}) {
    const rlimit limit{most, most};
    ::setrlimit(resource, &limit);
  }
  const std::string input =
      read_up_to(input_descriptor, 2 * max_page_bytes, "the page").value_or("");
  const auto end = input.find('\n');
  const auto page = decode_text<RawPage>(input.substr(0, end));
  if (!page) return 1;
  const auto readable = read_page(*page, input.substr(end + 1));
  return write_all(STDOUT_FILENO,
                   to_text(readable ? encode(*readable) : encode_error(readable.error())))
             ? 0
             : 1;
}

}  // namespace paddock
