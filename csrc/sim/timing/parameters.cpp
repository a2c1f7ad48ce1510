// Sources: a name such as add_a2_c1 is a row of benchmarks/calibration/measurements.csv. "Table" is
// the vendor's summary of theoretical Cube or Vector performance, and "ini" the chip's
// platform_config file. "Assumed" has no measurement behind it.
#include "sim/timing/parameters.h"

namespace ascend_sim::timing {
namespace {

Parameters Dav2201() {
  Parameters p;
  p.launch.task_us = 0.5;         // task less core time of add_a2_c1
  p.launch.dispatch_us = 0.06;    // CANN's small Adds grow by 0.12 a core, warm port_ rows by 0.04
  p.launch.block_us = 0.7;        // leaves 1.7 us for a whole small kernel
  p.launch.cold_start_us = 4.3;   // the port_ adds' task times
  p.launch.cross_core_us = 0.25;  // assumed

  // A 16 x 16 block of the one-core port_ transpose takes 532 cycles, all of them scalar.
  p.issue.copy = 14;
  p.issue.queue = 9.5;
  p.issue.vector = 8;
  p.issue.padded_copy = 20.6;  // copy_ub_a2_s1
  p.issue.address_lists = 65;  // scalar times of the two tiled port_ transposes
  p.issue.element = 11.3;      // add_a2_c0
  p.issue.load_2d = 6;         // this and the rest are assumed
  p.issue.load_3d = 12;
  p.issue.mmad = 8;
  p.issue.fixpipe = 20;
  p.issue.flag = 1;
  p.issue.other = 2;

  p.vector.arithmetic_start = 22;      // bank_a2_s1
  p.vector.move_start = 12;            // vector times of the port_ transposes
  p.vector.gathered_elems = 5;         // table
  p.vector.gathered_block_bytes = 84;  // table
  p.vector.read_write_stall = 0.77;    // bank_a2_s5
  p.vector.has_two_ports = false;

  // The latencies are pipe times per instruction in the one-core rows mmapi_a2_c0 and c1.
  p.cube.mmad_latency = 62;
  p.cube.load_latency = 27;
  p.cube.load_3d_latency = 47;
  p.cube.l1_contention = 1.2;  // MTE1 time of mmapi_a2_c8 against c1
  p.cube.l0a_bytes = 256;      // this and the rest are from the table
  p.cube.l0b_bytes = 128;
  p.cube.transposed_l0b_bytes = 128;
  p.cube.table_bytes = 32;
  p.cube.move_bytes = 128;
  p.cube.move_latency = 20;

  // Bytes per cycle are the ini's. Reads: MTE2 time of mmapi_a2_c1, and the port_ add in tiles of
  // 16. Writes: MTE3 times of the 16 x 64 port_ transpose and of add_a2_c1.
  p.memory.read = {3.4, 110, 335};
  p.memory.write = {6, 86, 200};
  p.memory.window = 48;               // copy_l1_a2_s7
  p.memory.core_latency = 155;        // copy_l1_a2_s1
  p.memory.miss_ns = 100;             // add_a2_c1
  p.memory.l2_request_cycles = 4;     // copy_ub_a2_s2
  p.memory.l2_bytes_per_cycle = 128;  // copy_ub_a2_s6
  p.memory.contended_cube = 3.2;      // copy_l1_a2_s6
  p.memory.contended_vector = 2.5;    // copy_ub_a2_s7
  p.memory.hbm_efficiency = 0.82;     // copy_ub_a2_s5
  p.memory.hbm_cube_cost = 1.065;     // copy_l1_a2_s2 and s4
  p.memory.hbm_write_cost = 1.7;      // add_a2_c4 against c5
  p.memory.hbm_least_bytes = 200;     // copy_ub_a2_s8
  p.memory.straddle_bytes = 540;      // copy_ub_a2_s4 and copy_l1_a2_s3
  return p;
}

// Whatever no 950 row or table gives is as on dav-2201.
Parameters Dav3510() {
  Parameters p = Dav2201();
  p.launch.task_us = 0.7;  // task less core times of the copy_ rows
  p.launch.dispatch_us = 0.005;
  p.launch.cold_start_us = 0;

  p.issue.padded_copy = 39.4;  // copy_ub_950_s1
  p.issue.element = 10;        // add_950_c0

  p.vector.arithmetic_start = 30;  // vector times of add_950_c1 and c3
  p.vector.move_start = 30;
  p.vector.has_two_ports = true;

  p.cube.mmad_latency = 92;  // mmapi_950_c0 and c1
  p.cube.l0b_bytes = 256;    // table

  p.memory.miss_ns = 190;              // add_950_c1
  p.memory.read.request_cycles = 1.6;  // mmapi_950_c0 and c1
  p.memory.window = 112;               // copy_l1_950_s7
  p.memory.l2_bytes_per_cycle = 98;    // the vendor's 5.2 TB/s
  p.memory.contended_cube = 2.7;       // copy_l1_950_s6
  p.memory.contended_vector = 1;       // copy_ub_950_s7
  p.memory.hbm_efficiency = 1.017;     // copy_ub_950_s5
  p.memory.hbm_cube_cost = 1;          // copy_l1_950_s4
  p.memory.hbm_write_cost = 1.47;      // add_950_c4
  p.memory.hbm_least_bytes = 128;      // copy_ub_950_s8
  p.memory.straddle_bytes = 42;        // copy_ub_950_s4 and copy_l1_950_s3
  return p;
}

}  // namespace

Parameters ParametersOf(const ascend_ops::Chip& chip) {
  return chip.arch.number == ascend_ops::kDav3510.number ? Dav3510() : Dav2201();
}

}  // namespace ascend_sim::timing
