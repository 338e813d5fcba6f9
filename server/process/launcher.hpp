// What the program that starts or stops the server deals with: the background, the files that say where the server
// is, and --shutdown. Failures throw a std::exception with a message for the user. For the main thread.
#pragma once

#include <optional>
#include <string>

namespace mayfly {

// For --fork. To be used before any thread starts.
class Background {
 public:
  // Nothing in the new process. In the old one, its exit code, once the new one is ready or has ended.
  std::optional<int> enter();
  // Lets go of the standard streams, and of the old process. Does nothing unless enter() was called.
  void reportReady() const;

 private:
  int toParent_ = -1;
};

// A file of one line, which is removed at the end unless it is a pipe or the like.
class NoticeFile {
 public:
  // An empty path is no file.
  NoticeFile(std::string path, const std::string& line);
  NoticeFile(const NoticeFile&) = delete;
  NoticeFile& operator=(const NoticeFile&) = delete;
  ~NoticeFile();

 private:
  const std::string path_;
};

// Marks the folder as this process's, until it closes any descriptor of it. A lock, unlike a file with the process
// id, cannot be left behind by a crash and then name another program.
void claimFolder(const std::string& path);
// Sends SIGTERM to the process that has claimed it, and returns once that has let go.
void stopServerAt(const std::string& path);

}  // namespace mayfly
