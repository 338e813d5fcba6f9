// What `hello` tells Morphium.
#pragma once

namespace mayfly {

class Builder;

void addMessagingFlags(Builder& reply);

}  // namespace mayfly
