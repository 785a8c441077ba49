#include "net/http.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/text.h"
#include "base/units.h"

namespace paddock::http {
namespace beast = boost::beast;

// Beast's parser, without its template parameters.
class Reader::Parser {
 public:
  Parser() = default;
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  virtual ~Parser() = default;

  virtual std::size_t put(std::string_view bytes, beast::error_code& error) = 0;
  virtual void put_end(beast::error_code& error) = 0;
  [[nodiscard]] virtual bool head_done() const = 0;
  [[nodiscard]] virtual bool done() const = 0;
  [[nodiscard]] virtual std::uint64_t length() const = 0;
  [[nodiscard]] virtual Head head() const = 0;
  virtual std::string take_body() = 0;
};

namespace {

// Unlike Beast's string body, it reserves nothing on the word of a Content-Length.
struct PiecewiseBody {
  using value_type = std::string;

  struct reader {
    std::string& body;

    template <class Header>
    reader(Header& /*header*/, std::string& into) : body(into) {}
    static void init(const boost::optional<std::uint64_t>& /*length*/, beast::error_code& error) {
      error = {};
    }
    static void finish(beast::error_code& error) { error = {}; }

    template <class Buffers>
    std::size_t put(const Buffers& buffers, beast::error_code& error) {
      error = {};
      const std::size_t had = body.size();
      for (const auto piece : beast::buffers_range_ref(buffers)) {
        body.append(static_cast<const char*>(piece.data()), piece.size());
      }
      return body.size() - had;
    }
  };
};

template <bool IsRequest>
class BeastParser final : public Reader::Parser {
 public:
  explicit BeastParser(bool without_body) {
    parser_.skip(without_body);
    parser_.header_limit(max_head_bytes);
    parser_.body_limit(UINT64_MAX);
  }

  std::size_t put(std::string_view bytes, beast::error_code& error) override {
    return parser_.put(boost::asio::buffer(bytes.data(), bytes.size()), error);
  }
  void put_end(beast::error_code& error) override {
    error = beast::http::error::end_of_stream;
    if (parser_.is_header_done()) parser_.put_eof(error);
  }
  [[nodiscard]] bool head_done() const override { return parser_.is_header_done(); }
  [[nodiscard]] bool done() const override { return parser_.is_done(); }
  [[nodiscard]] std::uint64_t length() const override {
    return parser_.content_length().value_or(0);
  }
  std::string take_body() override { return std::exchange(parser_.get().body(), {}); }

  [[nodiscard]] Head head() const override {
    const auto& message = parser_.get();
    Head head{.keep_alive = parser_.keep_alive(), .chunks_understood = message.version() >= 11};
    if (const auto length = parser_.content_length()) head.length = *length;
    if constexpr (IsRequest) {
      head.method = message.method_string();
      head.target = message.target();
    } else {
      head.status = static_cast<int>(message.result_int());
    }
    for (const auto& field : message)
      head.headers.lines.emplace_back(field.name_string(), field.value());
    return head;
  }

 private:
  beast::http::parser<IsRequest, PiecewiseBody> parser_;
};

Error over_limit(std::string_view part, std::size_t limit) {
  return {
      Code::too_large,
      "the HTTP " + std::string(part) + " is over " + format_size(static_cast<std::int64_t>(limit)),
      "Send less at a time."};
}

std::string bare_type(std::string_view value) {
  return lowercase(trim(value.substr(0, value.find(';'))));
}

}  // namespace

std::optional<std::string_view> Headers::find(std::string_view name) const {
  for (const auto& line : lines) {
    if (beast::iequals(line.first, name)) return line.second;
  }
  return std::nullopt;
}

bool Headers::lists(std::string_view name, std::string_view word) const {
  return std::ranges::any_of(split(find(name).value_or(""), ','),
                             [&](auto item) { return beast::iequals(trim(item), word); });
}

void Headers::remove(std::string_view name) {
  std::erase_if(lines, [&](const auto& line) { return beast::iequals(line.first, name); });
}

std::string Headers::media_type() const { return bare_type(find("Content-Type").value_or("")); }

bool Headers::accepts(std::string_view type) const {
  const std::string family = std::string(type.substr(0, type.find('/'))) + "/*";
  return std::ranges::any_of(split(find("Accept").value_or("*/*"), ','), [&](auto offered) {
    const std::string bare = bare_type(offered);
    return bare == type || bare == family || bare == "*/*";
  });
}

std::string Headers::text() const {
  std::string out;
  for (const auto& [name, value] : lines) {
    out.append(name).append(": ");
    std::ranges::replace_copy_if(
        value, std::back_inserter(out), [](unsigned char c) { return c < ' '; }, ' ');
    out.append("\r\n");
  }
  return out;
}

std::string chunk_of(std::string_view bytes) {
  std::string chunk = fmt::format("{:x}\r\n", bytes.size());
  chunk.reserve(chunk.size() + bytes.size() + 2);
  chunk.append(bytes).append("\r\n");
  return chunk;
}

Reader::Reader(Stream& stream, Kind kind) : stream_(stream), kind_(kind) {}

Reader::~Reader() = default;

bool Reader::message_done() const {
  return body_left_ ? body_left_ == 0U : parser_ && parser_->done();
}

std::uint64_t Reader::announced_bytes() const { return parser_->length(); }

// Parses one step further, reading if that takes more bytes.
Task<Result<>> Reader::advance() {
  beast::error_code error = beast::http::error::need_more;
  if (!buffer_.empty()) buffer_.erase(0, parser_->put(buffer_, error));

  if (error == beast::http::error::need_more) {
    // What is left over is an unfinished head, chunk header or trailer.
    if (buffer_.size() > max_head_bytes) co_return over_limit("head", max_head_bytes);
    const auto count =
        co_await stream_.read(buffer_, parser_->head_done() ? 4 * chunk_bytes : chunk_bytes);
    if (!count) co_return count.error();
    if (*count > 0) co_return Result<>();
    parser_->put_end(error);
    if (error) co_return Error{Code::unavailable, "the connection closed", "Try again."};
  }
  if (error == beast::http::error::header_limit) co_return over_limit("head", max_head_bytes);
  if (error) co_return Error{Code::invalid_argument, "not valid HTTP: " + error.message(), {}};
  co_return Result<>();
}

Task<Result<Head>> Reader::read_head(bool without_body) {
  if (kind_ == Kind::requests) {
    parser_ = std::make_unique<BeastParser<true>>(without_body);
  } else {
    parser_ = std::make_unique<BeastParser<false>>(without_body);
  }
  buffer_.shrink_to_fit();
  body_left_.reset();
  while (!parser_->head_done()) {
    CO_RETURN_IF_ERROR(co_await advance());
  }
  Head head = parser_->head();
  if (!parser_->done()) body_left_ = head.length;
  co_return head;
}

Task<Passed> Reader::pass_some(Stream& to) {
  if (!body_left_ || *body_left_ < chunk_bytes || !buffer_.empty()) co_return Passed{};
  const Passed passed = co_await pass_directly(stream_, to, *body_left_);
  *body_left_ -= passed.bytes;
  co_return passed;
}

Task<Result<bool>> Reader::read_announced(std::string& into, std::uint64_t& left) {
  if (left == 0) co_return false;
  Result<std::size_t> count = std::min<std::uint64_t>(left, buffer_.size());
  into.append(buffer_, 0, *count);
  buffer_.erase(0, *count);
  if (*count == 0)
    count = co_await stream_.read(into, std::min<std::uint64_t>(left, 4 * chunk_bytes));
  if (!count) co_return count.error();
  if (*count == 0) co_return Error{Code::unavailable, "the connection closed", "Try again."};
  left -= *count;
  co_return true;
}

Task<Result<bool>> Reader::read_some(std::string& into) {
  if (body_left_) co_return co_await read_announced(into, *body_left_);
  while (!parser_->done()) {
    CO_RETURN_IF_ERROR(co_await advance());
    if (std::string piece = parser_->take_body(); !piece.empty()) {
      if (into.empty()) into.swap(piece);
      into += piece;
      co_return true;
    }
  }
  co_return false;
}

Task<Result<std::string>> Reader::read_body(std::size_t limit) {
  std::string body;
  while (announced_bytes() <= limit && body.size() <= limit) {
    const auto more = co_await read_some(body);
    if (!more) co_return more.error();
    if (!*more) co_return body;
  }
  co_return over_limit("body", limit);
}

}  // namespace paddock::http
