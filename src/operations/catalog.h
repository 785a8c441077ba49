#pragma once

#include <span>

#include "operations/operation.h"

namespace paddock {

std::span<const Operation> catalog();
// For names in our own code. A wrong one is a bug, and throws.
const Operation& operation_named(std::string_view name);

// The one door to every operation.
Task<Result<json::value>> invoke(const Services& services, Caller caller,
                                 const Operation& operation, json::value arguments,
                                 Observer observer);

// The families, one to a file.
std::vector<Operation> sandbox_operations();
std::vector<Operation> state_operations();
std::vector<Operation> checkpoint_operations();
std::vector<Operation> exec_operations();
std::vector<Operation> secret_operations();
std::vector<Operation> web_operations();
std::vector<Operation> relay_operations();
std::vector<Operation> connection_operations();
std::vector<Operation> workspace_operations();
std::vector<Operation> account_operations();
std::vector<Operation> environment_operations();
std::vector<Operation> usage_operations();
std::vector<Operation> job_operations();
std::vector<Operation> read_operations();
std::vector<Operation> file_operations();
std::vector<Operation> transfer_operations();
std::vector<Operation> transfer_url_operations();
std::vector<Operation> image_operations();
std::vector<Operation> access_operations();
std::vector<Operation> identity_operations();
std::vector<Operation> log_operations();
std::vector<Operation> python_operations();
std::vector<Operation> browser_operations();
std::vector<Operation> desktop_operations();
std::vector<Operation> history_operations();
std::vector<Operation> skill_operations();
std::vector<Operation> host_operations();
std::vector<Operation> activity_operations();

}  // namespace paddock
