#pragma once

#include "api/python.h"
#include "base/ids.h"
#include "builtin_images/recipes.h"
#include "sandboxes/sandboxes.h"
#include "wire/guest_protocol.h"

namespace paddock {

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

// Starts a kernel for a template. One that has imported pandas serves the first cell only if that
// needs pandas, and if a kernel that started then would be no different.
Task<Result<>> prepare_kernel(Sandboxes& sandboxes, const SandboxHandle& handle,
                              Preparation preparation);

// A stop interrupts the cell.
Task<Result<CellOutcome>> run_cell(Sandboxes& sandboxes, const SandboxHandle& handle,
                                   std::string id, Cell cell, std::stop_token stop);

}  // namespace paddock
