#pragma once

#include "base/ids.h"
#include "sandboxes/sandboxes.h"
#include "wire/guest_protocol.h"

namespace paddock {

struct Picture {
  std::string mime_type;
  std::string data;  // In base64.

  static void describe(Fields<Picture>& fields) {
    fields.required("mime_type", &Picture::mime_type)
        .one_of({"image/png", "image/jpeg", "image/gif", "image/webp"});
    fields.required("data", &Picture::data).max_bytes(5'000'000);
  }
};

struct Cell {
  std::string id = new_id("cell");
  std::string code;
  std::int64_t timeout_seconds = 600;
  bool reset = false;
};

struct CellOutcome {
  wire::JobReport report;
  std::string result;
  std::string error;
  std::vector<Picture> images;
  std::int64_t left_out = 0;  // Pictures.

  static void describe(Fields<CellOutcome>& fields) {
    fields.required("result", &CellOutcome::result).max_bytes(2 * mib);
    fields.required("error", &CellOutcome::error).max_bytes(2 * mib);
    fields.required("images", &CellOutcome::images);
    fields.required("left_out", &CellOutcome::left_out);
  }
};

// A stop interrupts the cell.
Task<Result<CellOutcome>> run_cell(Sandboxes& sandboxes, const Visit& visit, Cell cell,
                                   std::stop_token stop);

}  // namespace paddock
