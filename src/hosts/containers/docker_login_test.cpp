
#include "hosts/containers/docker_login.h"

#include "support.h"

namespace paddock {
namespace {

TEST(DockerLogin, GoesOnlyToTheImagesOwnRegistry) {
  const std::string hub = docker::registry_of("debian");
  for (const char* image : {"debian:12.5", "team/app", "docker.io/team/app", "app@sha256:00"})
    EXPECT_EQ(docker::registry_of(image), hub) << image;
  EXPECT_EQ(docker::registry_of("example.com/team/app:1"), "example.com");
  EXPECT_EQ(docker::registry_of("localhost/app"), "localhost");
  EXPECT_EQ(docker::registry_of("builder:5000/app"), "builder:5000");
}

}  // namespace
}  // namespace paddock
