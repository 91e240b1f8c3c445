# cmake -DURL=… -DFILE=… -P Download.cmake: one attempt, in a process that its caller can end.
file(DOWNLOAD ${URL} ${FILE} INACTIVITY_TIMEOUT 10 STATUS status)
list(GET status 0 code)
if(code)
  list(GET status 1 reason)
  message(FATAL_ERROR ${reason})
endif()
