// `mayfly cluster`: its flags, and the commands that it reads from standard input. For the main thread.
#pragma once

#include <string>
#include <vector>

namespace mayfly {

// Takes the arguments after "cluster", and returns the exit code.
int runCluster(const std::vector<std::string>& arguments);

}  // namespace mayfly
