# A user's project, which `./dev package` builds outside the checkout. It takes Satura from an installation, or with
# -DSATURA_GIT=URL from a repository.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(SATURA_GIT)
  include(FetchContent)
  FetchContent_Declare(satura GIT_REPOSITORY ${SATURA_GIT} GIT_TAG ${SATURA_TAG})
  FetchContent_MakeAvailable(satura)
else()
  find_package(satura 0.1 REQUIRED)
endif()

add_executable(user user.cpp)
target_link_libraries(user PRIVATE satura::satura)
