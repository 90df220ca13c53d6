// Writes plan/fitted.hpp, with one GPU's numbers replaced or added.
#pragma once

#include <fstream>
#include <map>
#include <span>
#include <tilegemm/plan/fitted.hpp>

namespace bench {

using tilegemm::detail::Calibration;
using tilegemm::detail::Costs;
using tilegemm::detail::Timing;

struct CostField {
  const char* name;
  double Costs::* member;
};

#define COST(name) {#name, &Costs::name}
inline constexpr CostField cost_fields[] = {COST(call),
                                            COST(block),
                                            COST(late_start),
                                            COST(launch),
                                            COST(reduction),
                                            COST(slice),
                                            COST(partial_sum),
                                            COST(partial_tile),
                                            COST(cluster),
                                            COST(cluster_start),
                                            COST(shared_start),
                                            COST(lean_block),
                                            COST(staged_exit),
                                            COST(staged_read),
                                            COST(cluster_sum),
                                            COST(exchanged_sum),
                                            COST(load_latency),
                                            COST(tma_latency),
                                            COST(box),
                                            COST(delivery),
                                            COST(request),
                                            COST(l2_request),
                                            COST(ragged_tile),
                                            COST(hot_tma),
                                            COST(hot_copy),
                                            COST(hot_part),
                                            COST(narrow_load),
                                            COST(shifted_load),
                                            COST(narrow_wait),
                                            COST(narrow_alone),
                                            COST(moved_element),
                                            COST(unstaged_byte),
                                            COST(unstaged_miss),
                                            COST(read_byte),
                                            COST(read_latency),
                                            COST(masked_tile),
                                            COST(masked_element),
                                            COST(masked_half),
                                            COST(straddled_line),
                                            COST(straddled_sector),
                                            COST(copy_request),
                                            COST(straddled_store),
                                            COST(streamed_read),
                                            COST(unshifted_read),
                                            COST(copy_traffic),
                                            COST(partial_traffic),
                                            COST(first_fill),
                                            COST(first_hot),
                                            COST(pass),
                                            COST(bandwidth),
                                            COST(overlap),
                                            COST(memory_overlap)};
#undef COST
inline constexpr double Timing::* timing_fields[] = {
    &Timing::busy,          &Timing::alone,         &Timing::tile_clocks, &Timing::tile_latency,
    &Timing::output_clocks, &Timing::narrow_clocks, &Timing::bandwidth};
static_assert(std::size(cost_fields) * sizeof(double) == sizeof(Costs) &&
              std::size(timing_fields) * sizeof(double) == sizeof(Timing));

inline constexpr const char* input_names[] = {"bits16", "f32", "f64", "c32", "c64", "bytes", "weights", "widened"};

inline void write_fitted_header(const char* path, const Calibration& fresh) {
  using namespace tilegemm::detail;
  std::map<int, Calibration> all{{fresh.sm, fresh}};
  for (const Calibration& old : calibrations) all.emplace(old.sm, old);

  std::ofstream out(path);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.precision(4);
  out << "// Each GPU's numbers for the cost model. `./run fit` writes this file.\n#pragma once\n\n"
         "#include \"tilegemm/plan/timings.hpp\"\n\nnamespace tilegemm::detail {\n\n// clang-format off\n";
  for (const auto& [sm, calibration] : all) {
    out << "inline constexpr TimedKernel sm_" << sm << "_kernels[] = {\n";
    for (const auto& [key, timing] : std::span(calibration.kernels, calibration.count)) {
      out << "    {{Inputs::" << input_names[static_cast<int>(key.inputs)] << ", Engine::" << name_of(key.engine)
          << ", Math::" << name_of(key.math) << ", {" << key.block.m << ", " << key.block.n << ", " << key.block.k
          << "}, " << key.threads << ", " << key.stages << ", " << std::boolalpha << key.lean << ", " << key.variant
          << "}, {";
      for (const auto field : timing_fields) out << (field == timing_fields[0] ? "" : ", ") << timing.*field;
      out << "}},\n";
    }
    out << "};\n\n";
  }
  out << "inline constexpr Calibration calibrations[] = {\n";
  for (const auto& [sm, calibration] : all) {
    out << "    {" << sm << ", \"" << calibration.gpu << "\", {\n";
    for (const CostField& field : cost_fields)
      out << "        ." << field.name << " = " << calibration.costs.*field.member << ",\n";
    out << "    }, sm_" << sm << "_kernels, " << calibration.count << "},\n";
  }
  out << "};\n// clang-format on\n\n}  // namespace tilegemm::detail\n";
}

}  // namespace bench
