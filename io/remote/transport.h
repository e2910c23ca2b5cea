/* One thread that carries out many requests at once, with their time-outs and retries. */
#pragma once

#include "io/remote/request.h"
#include "io/remote/s3/aws_config.h"

/* So many requests are under way at most; the others wait their turn. */
#define HR_CONNECTIONS 128

typedef struct hr_transport hr_transport;

/* `aws` must be loaded before the first s3 request, and is the transport's from then on. */
hr_status hr_transport_start(hr_aws_config *aws, hr_transport **transport, hr_error *err);
void hr_transport_submit(hr_transport *transport, hr_request *request);
/* Drops the requests that are left, without calling their done(). Accepts NULL. */
void hr_transport_stop(hr_transport *transport);
