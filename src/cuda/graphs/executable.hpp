// An executable graph: a copy of a graph as it was instantiated. Its nodes may get new parameters, but its edges never
// change.
#pragma once

#include "cuda/graphs/plan.hpp"

namespace warpdiff::cuda_api {

struct Executable {
  // The copy of a node of the graph that was instantiated, or of one of its children. Null for any other node.
  Node* copy_of(const Graph& original, NodeIndex index);

  std::uint64_t number = 0;      // its handle is made from this
  std::shared_ptr<Graph> graph;  // it and its children have the numbers of their originals
  Plan plan;
  unsigned long long flags = 0;
  std::uint64_t version = 0;                 // counts the changes to its nodes
  std::uint64_t changed_in_case = 0;         // see CaseGraphs::case_number
  bool was_changed_in_batch = false;         // by that case
  unsigned launches_being_issued = 0;        // their cases may be parked
  std::map<std::uint64_t, Graph*> children;  // by number; filled when it is first needed
};

// Whether CUDA lets a node of an executable graph take these parameters.
cudaGraphExecUpdateResult check_change(const NodeWork& before, const NodeWork& after, unsigned long long flags);

// Gives each node of `target`, which is part of an executable graph with those flags, the parameters of the node that
// has its place in `source`. Changes nothing unless all can take them.
cudaGraphExecUpdateResultInfo update_nodes(Graph& target, const Graph& source, unsigned long long flags);

}  // namespace warpdiff::cuda_api
