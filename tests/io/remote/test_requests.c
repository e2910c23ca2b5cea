/* Requests as text; nothing here is sent. */
#include "io/remote/s3/request.h"
#include "tests/support/fixtures.h"

Test(requests, aws_is_addressed_by_bucket_and_region)
{
    static const char *const cases[][3] = {
        {"s3://pets/a b/é", "eu-west-1", "https://pets.s3.eu-west-1.amazonaws.com/a%20b/%C3%A9"},
        {"s3://pets", "us-east-1", "https://pets.s3.us-east-1.amazonaws.com/"},
        {"s3://my.pets/a?#", "us-east-1", "https://s3.us-east-1.amazonaws.com/my.pets/a%3F%23"},
        {"s3://pets//../a", "cn-north-1", "https://pets.s3.cn-north-1.amazonaws.com.cn//../a"},
    };
    static const hr_aws_config unsigned_config;
    hr_s3_request request = {0};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        cr_assert(hr_s3_request_make(&request, &unsigned_config, cases[i][1], cases[i][0], "", 0));
        cr_assert_str_eq((char *)request.url.data, cases[i][2]);
        cr_assert_eq(request.headers.size, 0);
    }
    hr_s3_request_free(&request);
}

Test(requests, aws_gets_the_bucket_in_the_path_if_the_profile_says_so)
{
    static const hr_aws_config config = {.addressing = HR_S3_PATH};
    hr_s3_request request = {0};
    cr_assert(hr_s3_request_make(&request, &config, "eu-west-1", "s3://pets/a", "", 0));
    cr_assert_str_eq((char *)request.url.data, "https://s3.eu-west-1.amazonaws.com/pets/a");
    hr_s3_request_free(&request);
}
