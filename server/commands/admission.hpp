// The gate's check of memory: which commands add data, and how far into the reserve each may go.
#pragma once

#include <string_view>

namespace mayfly {

class Builder;
struct CommandCall;
struct Node;

// Throws ExceededMemoryLimit, before the command has any effect.
void admitToMemory(CommandCall& call);
// Whether a request that is still arriving may have a buffer of that size. `command` is empty if it is not known.
bool admitBuffer(Node& node, std::string_view command, size_t bytes);
// The labels that make a driver wait and try again.
void addOverloadLabels(Builder& reply);
// The `memoryBudget` of `serverStatus`.
void addMemoryBudget(Builder& out, Node& node);

}  // namespace mayfly
