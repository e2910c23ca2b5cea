"""moto's S3 on loopback, checking every signature: s3_server.py FOLDER.

The folder becomes the bucket `data`. It prints its endpoint and keys, and runs until stdin closes.
"""

import json
import logging
import sys
from pathlib import Path

import boto3
from moto import settings
from moto.server import ThreadedMotoServer

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
session = boto3.Session("setup", "setup", region_name="us-east-1")
s3, iam, sts = (session.client(name, endpoint_url=endpoint) for name in ("s3", "iam", "sts"))

s3.create_bucket(Bucket="data")
root = Path(sys.argv[1])
for path in root.rglob("*"):
    if path.is_file():
        s3.put_object(Bucket="data", Key=str(path.relative_to(root)), Body=path.read_bytes())
s3.put_object(Bucket="data", Key="photos/cat/", Body=b"")  # as a console makes a folder

statement = {"Effect": "Allow", "Action": ["s3:*", "sts:AssumeRole"], "Resource": "*"}
policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
user = iam.create_user(UserName="trainer")["User"]["Arn"]
iam.put_user_policy(UserName="trainer", PolicyName="read", PolicyDocument=policy)
trusted = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": user}}
trust = json.dumps({"Version": "2012-10-17", "Statement": [trusted]})
role = iam.create_role(RoleName="job", AssumeRolePolicyDocument=trust)["Role"]["Arn"]
iam.put_role_policy(RoleName="job", PolicyName="read", PolicyDocument=policy)
about = {
    "endpoint": endpoint,
    "user": iam.create_access_key(UserName="trainer")["AccessKey"],
    "role_arn": role,
    "role": sts.assume_role(RoleArn=role, RoleSessionName="job")["Credentials"],
}
settings.INITIAL_NO_AUTH_ACTION_COUNT = 0
print(json.dumps(about, default=str), flush=True)
sys.stdin.read()
