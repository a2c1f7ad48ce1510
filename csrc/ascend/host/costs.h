// What work costs, as the planners estimate it. Cores, clock, L2's size and HBM's peak are in
// core/chips.csv. The simulator's timing model has its own figures, so that it can judge plans.
//
// These start from the vendor's tables and published timings, and some were adjusted until plans
// ranked as in that model. They are good only for comparing plans. Times are in cycles, and rates
// in bytes per cycle of one core. A request is the part of a burst that lies in one line of L2.
#pragma once

#include <algorithm>
#include <cmath>

#include "ascend/tiling.h"
#include "core/chips.h"

namespace ascend_ops {

class Costs {
  constexpr double ByArch(double dav2201, double dav3510) const {
    return is_dav3510_ ? dav3510 : dav2201;
  }

  bool is_dav3510_;

 public:
  constexpr explicit Costs(const Architecture& arch)
      : is_dav3510_(arch.number == kDav3510.number) {}

  // Starting. Cores start and fetch their code in turn, so each further one delays the end.
  double launch = 2300;                      // of a kernel that does nothing
  double vector_start = ByArch(220, 10);     // from one core to the next, in a copy or an add
  double matmul_start = ByArch(100, 15);     // the same in matmul,
  double further_start = ByArch(260, 15);    // in its launches that pack or finish,
  double depthwise_start = ByArch(220, 10);  // in a depthwise convolution,
  double conv_start = ByArch(220, 20);       // and in any other, where a block has three cores
  double conv_fetch = ByArch(240, 0);        // on top of that, if the cores last ran another kernel
  double hand_over = 450;                    // the flags that pass a tile to the vector cores

  // The scalar unit's time to issue something, with its address arithmetic.
  double copy_issue = 25;            // a DataCopyPad
  double nd2nz_issue = 14;           // a copy from GM to L1
  double vector_issue = 25;          // a vector instruction, with its start
  double transpose_issue = 65;       // a TransDataTo5HD, with its address lists
  double conv_transpose_issue = 60;  // the same, as the convolution finishes a piece
  double step_issue = 50;            // one step's loads into L0
  double slice_issue = 56;           // loading and adding one slice of matmul's sums
  double tile_issue = 100;           // finding a convolution's next tile
  double copy_tile_issue = 80;       // and a copy's

  // HBM, as the cube cores and the vector cores find it.
  double hbm_cube_share = ByArch(0.9, 1);  // of the peak, that reads reach
  double hbm_vector_share = 0.82;
  double hbm_write = 1.7;                        // a byte that L2 writes back, against a byte read
  double cube_straddle_bytes = ByArch(700, 60);  // for a burst that starts inside a line
  double vector_straddle_bytes = ByArch(512, 0);
  double hbm_least_bytes = 200;  // for the smallest request
  double bypass_gain = 0.05;     // the least saving worth leaving a copy's source out of L2

  // L2. Its throughput is for each cube core together with its vector cores.
  double l2_rate = ByArch(128, 102);
  double l2_request = 4;
  double matmul_l2_request = 4.4;
  double same_moment = 1500;     // reads of a line that lie this close compete
  double l2_contention = 0.055;  // the share that each competing core adds to a read's time
  double refetched = 0.2;        // the share of part lines that a competing core fetches again
  double still_in_step = 0.08;   // the share of staggered cores that catch each other up

  // A cube core, from GM to GM.
  double cube_gm_latency = 480;
  double nd2nz_rate = ByArch(90, 100);  // matmul's operands into L1
  double nd2nz_request = ByArch(5.2, 4);
  double image_rate = 90;   // a convolution's x into L1
  double weight_rate = 55;  // its weights, which many cores want at once
  double l0a_rate = 256;
  double l0b_rate = ByArch(128, 256);
  double l1_contention = 1.15;  // the factor by which filling L1 slows the loads from it
  double step_latency = 140;    // of a step's loads and its Mmad together
  double matmul_step_latency = 135;
  double fixpipe_rate = 128;  // out of L0C
  double ring_rate = 80;      // a convolution's sums into the ring in GM
  double store_rate = 128;    // matmul's sums or result into GM, from either kind of core
  double store_request = 5.6;
  // Nd2Nz and Fixpipe move a row in pieces no larger than its address is aligned to.
  double least_piece_bytes = 64;
  double nd2nz_piece = ByArch(3, 0);
  double fixpipe_piece = ByArch(0, 2.2);

  // A vector core.
  double load_latency = 900;  // from HBM
  double store_latency = 500;
  double copy_request = 5;       // a load's or a store's, in a copy,
  double conv_request = 6;       // and while finishing a convolution's sums
  double pack_rate = 60;         // what packing a convolution's inputs writes
  double depthwise_rate = 60;    // a depthwise one's loads
  double tap_repeat = 2.5;       // and one repeat of its MulAddDst
  double finish_repeat = 1.5;    // one repeat of an instruction that finishes sums
  double gathered_blocks = 2.6;  // per cycle of Gatherb
  double add_rate = 160;         // an add's loads and stores together, if no other core runs
  double add_row = 10;           // on top of that, for each row
  double add_plane = 300;        // and for each plane
  double core_hbm_rate = 30;     // the least that each core's loads get from HBM

  // Pipes never overlap perfectly. This share of their time counts even if another is slower, so
  // that of two plans with one bottleneck, the one with more slack wins.
  double matmul_overlap_loss = 0.02;
  double conv_overlap_loss = 0.08;
  double slow_load3d_share = 0.1;  // of what a tile would lose if Load3D had its pessimistic cost
  double memory_worth = 0.5;  // the most that a layer may slow to lower a network's peak memory
  double copy_overlap_loss = 0.1;
  // A copy starts this many times the cores that would just keep pace with HBM.
  double copy_spare_cores = ByArch(1.5, 3);
};

inline const Costs& CostsOf(const Chip& chip) {
  static constexpr Costs kTables[] = {Costs(kDav2201), Costs(kDav3510)};
  return kTables[chip.arch.number == kDav3510.number];
}

// For work that would take one core this long. The square root balances starting against working.
// Moving data gets twice the cores, as they keep more requests to HBM in flight.
inline int64_t VectorCoresFor(const Chip& chip, double moving_cycles, double other_cycles = 0) {
  const double cores = std::sqrt((4 * moving_cycles + other_cycles) / CostsOf(chip).vector_start);
  return std::clamp<double>(cores, 1, chip.vector_cores);
}

// As many as keep HBM busy, if they do nothing but load.
inline int64_t CoresToFeedHbm(const Chip& chip) {
  const Costs& costs = CostsOf(chip);
  const double hbm_rate = costs.hbm_vector_share * chip.hbm_gb_per_s * 1000 / chip.clock_mhz;
  return std::ceil(hbm_rate / costs.core_hbm_rate);
}

// The largest power of two, up to a line, that divides every number whose bits are in `bits`.
constexpr int64_t LineAlignment(int64_t bits) {
  return (bits | kL2LineBytes) & -(bits | kL2LineBytes);
}

}  // namespace ascend_ops
