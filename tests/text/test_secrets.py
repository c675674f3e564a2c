import pytest

from memctl.text.secrets import find, mask

LETTERS = "aB3" * 12


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"token=ghp_{LETTERS} ok", "token=[masked:github-token] ok"),
        (f"key sk-ant-{LETTERS}.", "key [masked:api-key]."),
        ("id AKIA" + "A1" * 8, "id [masked:aws-key]"),
        (f"/bot123456789:{LETTERS}/send", "/[masked:telegram-token]/send"),
        ("postgres://app:p@ss1@db/x", "postgres://app:[masked:secret]@db/x"),
        (f"Authorization: Bearer {LETTERS}", "Authorization: Bearer [masked:secret]"),
        ("DB_PASSWORD=hunter2x make", "DB_PASSWORD=[masked:secret] make"),
        ('{"api_key": "correct horse"}', '{"api_key": "[masked:secret]"}'),
        (
            "DB_PASS=s3cr3t PASSWORD_PROD=p4;(3)x",
            "DB_PASS=[masked:secret] PASSWORD_PROD=[masked:secret]",
        ),
        ("**Password:** hunter2x", "**Password:** [masked:secret]"),
        ("password: `hunter2x`", "password: `[masked:secret]`"),
        ("?token=abc123def&page=2", "?token=[masked:secret]&page=2"),
        ("postgres://u:pa/ss99@host/db", "postgres://u:[masked:secret]@host/db"),
        ("the password is Tr0ub4dor.", "the password is [masked:secret]."),
        (
            f"a\n-----BEGIN RSA PRIVATE KEY-----\n{LETTERS}\n-----END RSA PRIVATE KEY-----\nb",
            "a\n[masked:private-key]\nb",
        ),
    ],
)
def test_secrets_are_masked_once(text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "Set API_KEY in .env",
        "pad_token=eos_token, max_token=100000. The password is 12-character minimum",
        "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b",
        "TOKEN=$GITHUB_TOKEN and password=<yours>",
        "token = os.environ['X'] and secret: required",
        "postgres://app:${PASSWORD}@db and http://host:8080/a@b",
        "the password is rotated monthly; max_token=4096",
        "task-runner-for-the-very-long-nightly-job-name",
        "private_key=/etc/ssl/app.key",
    ],
)
def test_talk_about_secrets_is_left_alone(text):
    assert mask(text) == text
    assert find(text) is None


@pytest.mark.parametrize(
    "command",
    [
        "mysql -u root -p{} shop",
        "curl -s -u admin:{} localhost",
        "sshpass -p '{}' ssh box",
        "redis-cli -h box -a {}",
        "docker login -u me -p {}",
    ],
)
def test_a_password_among_a_commands_options(command):
    assert mask(command.format("hunter")) == command.format("[masked:secret]")
    assert mask(command.format("$PW")) == command.format("$PW")


@pytest.mark.parametrize(
    "text", ["mysql -p shop", "docker run -p 80:80 -u 1:1 mysql", "mkdir -p a"]
)
def test_other_options_stay(text):
    assert mask(text) == text
