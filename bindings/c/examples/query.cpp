// The inner loop of a query engine: SELECT sum(price * quantity), count(*) WHERE day >= ? AND quantity < 24.

#include <vplan.h>

#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

using Function = std::unique_ptr<vplan_function, decltype(&vplan_function_free)>;
using Kernel = std::unique_ptr<vplan_kernel, decltype(&vplan_kernel_free)>;

// Calls a function whose last parameter takes an error, and throws that.
template <class Call, class... Arguments> auto checked(Call call, Arguments... arguments) {
  vplan_error *error = nullptr;
  auto result = call(arguments..., &error);
  std::unique_ptr<vplan_error, decltype(&vplan_error_free)> owned(error, vplan_error_free);
  if (error) throw std::runtime_error(vplan_error_message(error));
  return result;
}

Function build_query() {
  vplan_builder *b = vplan_builder_new("revenue");
  auto constant = [b](int64_t value) { return vplan_int(b, VPLAN_TYPE_I64, value); };
  auto add_to = [b](vplan_variable total, vplan_value term) {
    vplan_assign(b, total, vplan_binary(b, VPLAN_OP_ADD, vplan_read(b, total), term));
  };
  vplan_slice days = vplan_slice_parameter(b, "day", VPLAN_TYPE_I32);
  vplan_value rows = vplan_length(b, days);
  vplan_slice prices = vplan_take(b, vplan_slice_parameter(b, "price", VPLAN_TYPE_I32), rows);
  vplan_slice quantities = vplan_take(b, vplan_slice_parameter(b, "quantity", VPLAN_TYPE_I32), rows);
  vplan_value first_day = vplan_parameter(b, "first_day", VPLAN_TYPE_I32);
  vplan_variable revenue = vplan_declare(b, "revenue", constant(0)), count = vplan_declare(b, "count", constant(0));

  vplan_value row = vplan_begin_for(b, vplan_int(b, VPLAN_TYPE_U64, 0), rows);
  auto wide = [&](vplan_slice column) { return vplan_cast(b, vplan_get(b, column, row), VPLAN_TYPE_I64); };
  vplan_value price = wide(prices), quantity = wide(quantities);
  vplan_value is_recent = vplan_binary(b, VPLAN_OP_GE, vplan_get(b, days, row), first_day);
  vplan_begin_if(b, vplan_binary(b, VPLAN_OP_AND, is_recent, vplan_binary(b, VPLAN_OP_LT, quantity, constant(24))));
  add_to(revenue, vplan_binary(b, VPLAN_OP_MUL, price, quantity));
  add_to(count, constant(1));
  vplan_end(b);
  vplan_end(b);

  vplan_value results[] = {vplan_read(b, revenue), vplan_read(b, count)};
  vplan_return(b, results, 2);
  return {checked(vplan_builder_finish, b), vplan_function_free};
}

vplan_argument column(const std::vector<int32_t> &values) { return {VPLAN_TYPE_I32, values.data(), values.size()}; }

} // namespace

int main() {
  std::vector<int32_t> days, prices, quantities;
  int32_t first_day = 200;
  int64_t revenue = 0, count = 0, expected = 0;
  for (int32_t row = 0; row < 100000; row++) {
    days.push_back(row % 365), prices.push_back(row % 9973), quantities.push_back(row % 50);
    if (days[row] >= first_day && quantities[row] < 24) expected += int64_t{prices[row]} * quantities[row];
  }

  Kernel kernel(checked(vplan_function_jit, build_query().get(), nullptr), vplan_kernel_free);
  auto run = [&] {
    vplan_argument arguments[] = {column(days), column(prices), column(quantities), {VPLAN_TYPE_I32, &first_day, 1}};
    vplan_argument results[] = {{VPLAN_TYPE_I64, &revenue, 1}, {VPLAN_TYPE_I64, &count, 1}};
    checked(vplan_kernel_call, kernel.get(), arguments, 4, results, 2);
  };
  run();
  std::cout << vplan_remark_text(vplan_kernel_remark(kernel.get(), 0)) << '\n' << revenue << " in " << count << " rows\n";

  prices.pop_back();
  try {
    run();
    return 1;
  } catch (const std::runtime_error &error) {
    std::cout << "with a short column: " << error.what() << '\n';
  }
  return revenue == expected ? 0 : 1;
}
