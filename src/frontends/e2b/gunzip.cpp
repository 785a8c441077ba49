#include "frontends/e2b/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

namespace paddock::e2b {
namespace {

class Inflater {
 public:
  explicit Inflater(Source compressed) : compressed_(std::move(compressed)) {
    constexpr int gzip_only = 16;
    ::inflateInit2(&stream_, gzip_only + MAX_WBITS);
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { ::inflateEnd(&stream_); }

  Task<Result<std::string>> next() {
    const Error broken{Code::invalid_argument, "the body is not gzip, or is cut off",
                       "Send it again."};
    std::string out(4 * chunk_bytes, '\0');
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    while (stream_.avail_out == out.size()) {
      if (stream_.avail_in == 0 && status_ != Z_OK) {
        auto piece = co_await compressed_();
        if (!piece) co_return piece;
        if (piece->empty()) co_return status_ == Z_STREAM_END ? piece : broken;
        input_ = std::move(*piece);
        stream_.next_in = reinterpret_cast<const Bytef*>(input_.data());
        stream_.avail_in = input_.size();
      }
      if (status_ == Z_STREAM_END) ::inflateReset(&stream_);  // Files may be joined.
      status_ = ::inflate(&stream_, Z_NO_FLUSH);
      if (status_ != Z_OK && status_ != Z_STREAM_END && status_ != Z_BUF_ERROR) co_return broken;
    }
    out.resize(out.size() - stream_.avail_out);
    co_return out;
  }

 private:
  Source compressed_;
  std::string input_;
  z_stream stream_{};
  int status_ = Z_BUF_ERROR;  // That is how zlib asks for input.
};

}  // namespace

Source gunzipped(Source compressed) {
  return std::bind_front(&Inflater::next, std::make_shared<Inflater>(std::move(compressed)));
}

}  // namespace paddock::e2b
