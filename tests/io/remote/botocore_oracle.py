"""What botocore makes of AWS's files, run in moto's environment.

`url FILE BUCKET [FILE BUCKET]...` prints where it would get the key `k`, and sends nothing.
`configure export-credentials --format process` stands in for that command of `aws`.
"""

import json
import os
import sys

import botocore.session

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def url(config, bucket):
    os.environ["AWS_CONFIG_FILE"] = config
    client = botocore.session.Session().create_client(
        "s3", aws_access_key_id="id", aws_secret_access_key="secret"
    )
    signed = client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": "k"})
    return signed.partition("?")[0]


if sys.argv[1] == "url":
    print(json.dumps(list(map(url, sys.argv[2::2], sys.argv[3::2]))))
else:
    assert sys.argv[1:] == ["configure", "export-credentials", "--format", "process"]
    keys = botocore.session.Session().get_credentials().get_frozen_credentials()
    names = ("AccessKeyId", "SecretAccessKey", "SessionToken")
    print(json.dumps({"Version": 1, **dict(zip(names, keys[:3], strict=True))}))
