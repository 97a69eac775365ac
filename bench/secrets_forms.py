"""Places where people write secrets, and made-up values for them. Both are model-labelled.

`§` marks a password, which a person or a generator chose, and `¤` a key or token.
"""

import base64
import random
import string
import uuid
from collections.abc import Iterator

_FRAGMENT_CHARACTERS = 6
_ALNUM = string.ascii_letters + string.digits
_WORDS = (
    *("amber", "falcon", "river", "maple", "tiger", "cobalt", "winter"),
    *("harbor", "velvet", "orbit", "cactus", "meadow", "thunder", "pickle"),
)


def password(chance: random.Random) -> str:
    """Without the characters that end a value in some syntax, since nobody could write those unescaped."""
    first, second = chance.sample(_WORDS, 2)
    length, number = chance.randint(12, 24), chance.randint(10, 2030)
    return chance.choice(
        [
            "".join(chance.choices(_ALNUM, k=length)),
            "".join(chance.choices(_ALNUM + "!@#$%^*_+-=?~", k=length)),
            "/" + "".join(chance.choices(_ALNUM + "!#+", k=length)),
            f"{first.title()}{second.title()}{number}{chance.choice('!#$*')}",
            f"{first}{second}{number}",
            f"{first.title()}-{second}-{number}",
            f"{first}_{second}!{number}".translate(str.maketrans("aeio", "4310")),
        ]
    )


def token(chance: random.Random) -> str:
    return chance.choice(
        [
            "".join(chance.choices(_ALNUM, k=chance.randint(20, 64))),
            "".join(chance.choices(_ALNUM + "_-", k=chance.randint(24, 48))),
            base64.b64encode(chance.randbytes(chance.choice([16, 30, 32, 96]))).decode(),
            chance.randbytes(chance.choice([16, 20, 32])).hex(),
            str(uuid.UUID(int=chance.getrandbits(128), version=4)),
        ]
    )


def filled(forms: list[str], seed: int) -> Iterator[tuple[str, str, str]]:
    """Each form, its text with a new secret in it, and that secret."""
    chance = random.Random(seed)
    for form in forms:
        secret = password(chance) if "§" in form else token(chance)
        yield form, form.replace("§", secret).replace("¤", secret), secret


def is_left(secret: str, text: str) -> bool:
    """Whether the text has a part of it that is long enough to help a guess."""
    starts = range(len(secret) - _FRAGMENT_CHARACTERS + 1)
    return any(secret[start : start + _FRAGMENT_CHARACTERS] in text for start in starts)


def _lines(block: str) -> list[str]:
    return [line.replace("⏎", "\n").replace("⇥", "\t") for line in block.strip().splitlines()]


# A form that the rules miss is kept, since people do write it.
COMMON = _lines(r"""
DB_PASSWORD=§
DB_PASS=§
OPENAI_KEY=¤
TOKEN=¤
TOKEN=§
SECRET_KEY = '§'
export PGPASSWORD="§"
PGPASSWORD=§ psql -h db.internal -U app
MYSQL_PWD=§ mysqldump shop
set SMTP_PASS=§
$env:API_TOKEN = "¤"
setx AZURE_CLIENT_SECRET "§"
set -gx GITEA_TOKEN ¤
ENV REDIS_PASSWORD §
ARG NPM_TOKEN=¤
DB_PASSWORD_PROD=§⏎DB_HOST=db
API_KEY_2=¤
AZURE_DEVOPS_PAT=¤
JWT_SECRET ?= §
password=${DB_PASSWORD:-§}
docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres
password = "§"
self.api_key = '¤'
const apiKey: string = "¤";
let db_pass: &str = "§";
var password string = "§"
token := "¤"
private static final String PASSWORD = "§";
char password[] = "§";
#define WIFI_PASSWORD "§"
$config['db_password'] = '§';
'password' => '§',
:secret_token => "¤"
api_key <- "¤"
password: SecretStr = SecretStr("§")
jwtKey = []byte("¤")
app.config["SECRET_KEY"] = "§"
os.environ["MISTRAL_API_KEY"] = "¤"
os.getenv("DB_PASSWORD", "§")
const secret = process.env.JWT_SECRET || '§';
define('DB_PASSWORD', '§');
if (password === "§") {
psycopg.connect(host="db", user="app", password="§")
dataSource.setPassword("§");
builder.apiKey("¤").build()
props.put("password", "§");
requests.get(url, auth=("deploy", "§"))
HTTPBasicAuth('ops', '§')
smtp.login("ops@shop.test", "§")
DriverManager.getConnection(url, "app", "§")
new NetworkCredential("svc", "§")
{"token": "¤"}
{"token": "§"}
{"user":"app","password":"§","port":5432}
{\"client_secret\": \"§\"}
{'accessToken': '¤', 'expiresIn': 3600}
{"auths": {"registry.shop.test": {"auth": "¤"}}}
{"name": "DB_PASSWORD", "value": "§"}
"api_keys": ["x"], "secret": "§"
{&quot;password&quot;:&quot;§&quot;}
database:⏎  user: app⏎  password: §⏎  port: 5432
  - MYSQL_ROOT_PASSWORD=§
- name: API_TOKEN⏎  value: ¤
- name: DB_PASSWORD⏎  value: "§"
password: >-⏎  §⏎user: app
client-key-data: ¤
ansible_become_pass: §
[database]⏎password = §⏎host = db
spring.datasource.password=§
aws_secret_access_key = ¤
PresharedKey = ¤
psk="§"
requirepass §
bindpw §
variable "db_password" {⏎  default = "§"⏎}
<password>§</password>
<ApiKey>¤</ApiKey>
<wsse:Password Type="PasswordText">§</wsse:Password>
<secret><![CDATA[§]]></secret>
<add key="SmtpPassword" value="§" />
<property name="hibernate.connection.password">§</property>
<input type="password" name="pw" value="§">
<key>APIToken</key>⏎<string>¤</string>
<name>fs.s3a.secret.key</name>⏎<value>¤</value>
<user username="tomcat" password="§" roles="manager"/>
<string name="maps_api_key">¤</string>
Server=db; User Id=sa; Password=§;
Driver={ODBC Driver 18};Server=db;Uid=sa;Pwd=§;Encrypt=yes
host=db user=app password=§ sslmode=require
AccountName=shop;AccountKey=¤;EndpointSuffix=core.windows.net
cache.shop.test:6380,password=§,ssl=True
postgres://app:§@db.shop.test:5432/shop
mongodb+srv://app:§@cluster0.shop.test/db
redis://:§@localhost:6379
app:§@tcp(db:3306)/shop
sqlplus scott/§@orcl
jdbc:sqlserver://db;user=sa;password=§
https://api.shop.test/v1/items?api_key=¤&page=2
grant_type=client_credentials&client_id=shop&client_secret=¤
Authorization: Bearer ¤
curl -H "Authorization: Token ¤" https://api.shop.test
curl -H 'X-Api-Key: ¤' https://api.shop.test
PRIVATE-TOKEN: ¤
headers = {"Authorization": "Bearer ¤"}
Ocp-Apim-Subscription-Key: ¤
Cookie: theme=dark; sessionid=¤
Set-Cookie: connect.sid=¤; Path=/; HttpOnly
machine git.shop.test login deploy password §
machine git.shop.test⏎  login deploy⏎  password §
db.shop.test:5432:shop:app:§
//registry.shop.test/:_authToken=¤
curl -u admin:§ https://ci.shop.test
curl --user 'admin:§' https://ci.shop.test
mysql -u root -p§ shop
mysqldump -h db -uroot -p'§' shop
aws configure set aws_secret_access_key ¤
sshpass -p '§' ssh ops@box
docker login -u ci -p § registry.shop.test
echo § | docker login -u ci --password-stdin
echo 'ops:§' | chpasswd
redis-cli -h cache -a § ping
sqlcmd -S db -U sa -P '§'
mongosh -u app -p § shop
ldapsearch -x -D cn=admin -w § -b dc=shop
zip -P § out.zip notes.txt
openssl pkcs12 -export -passout pass:§
keytool -list -storepass §
htpasswd -b .htpasswd ops §
smbclient //nas/share -U ops%§
wget --http-password=§ https://shop.test
deploy --token ¤ --force
kubectl create secret generic db --from-literal=password=§
helm install db --set auth.rootPassword=§
java -Djavax.net.ssl.keyStorePassword=§ -jar app.jar
gh secret set DEPLOY_TOKEN --body "¤"
az keyvault secret set --name db-password --value §
ParameterKey=DBPassword,ParameterValue=§
ConvertTo-SecureString "§" -AsPlainText -Force
vault login ¤
rabbitmqctl add_user app §
CREATE USER app WITH PASSWORD '§';
ALTER USER 'root'@'%' IDENTIFIED BY '§';
INSERT INTO users (name, password) VALUES ('ops', '§');
| DB password | § |
| `API_KEY` | `¤` |
| Host | User | Password |⏎|---|---|---|⏎| db | app | § |
user,password,role⏎ops,§,admin
**Password:** §
- **API key**: `¤`
my API key is ¤
my API key is §
The password is §.
The password for the staging database is § and it expires soon
I changed the admin password to §
Use § as the password
Here is the token: ¤
wifi password - §
log in with password § please
Staging login: admin / §
the login is ops:§
the client secret is "§"
Das Passwort ist §
数据库密码是§
Password (staging): §
""")
RARER = _lines(r"""
RABBITMQ_DEFAULT_PASS=§
export CLOUDFLARE_API_TOKEN='¤'
MAILGUN_PRIVATE=¤
NEXTAUTH_SECRET="¤"
APP_KEY=base64:¤
Environment="GRAFANA_ADMIN_PW=§"
heroku config:set STRIPE_SIGNING_SECRET=¤ -a shop
fly secrets set SESSION_KEY=¤
[Environment]::SetEnvironmentVariable("API_KEY", "¤", "User")
setenv LDAP_BIND_PASSWORD §
val dbPassword = "§"
static let clientSecret: String = "¤"
NSString *const kAPIKey = @"¤";
config :shop, Shop.Repo, password: "§", pool_size: 10
(def api-token "¤")
local redis_auth = "§"
my $passwd = q{§};
Dim pwd As String = "§"
const TOKEN: &'static str = "¤";
storePassword '§'
buildConfigField "String", "MAPS_KEY", "\"¤\""
ENV.fetch("SECRET_KEY_BASE") { "¤" }
client = OpenAI(api_key="¤", timeout=30)
new Stripe({ secretKey: `¤` })
req.Header.Set("X-Auth-Token", "¤")
req.SetBasicAuth("ops", "§")
xhr.setRequestHeader('Authorization', 'Bearer ¤');
redis.auth('§')
mysqli_connect("db", "app", "§", "shop");
jwt.sign(payload, '§', { expiresIn: '1h' })
await page.fill('#password', '§');
cy.get('[name=password]').type('§')
{ "Jwt": { "Key": "¤", "Issuer": "shop" } }
{"ConnectionStrings":{"Main":"Host=db;Username=app;Password=§"}}
{"log":"{\"refresh_token\":\"¤\"}\n"}
{"key": "SENTRY_AUTH_TOKEN", "type": "secret", "value": "¤"}
{"value": "§", "name": "SMTP_PASSWORD"}
"args": ["--api-key", "¤"]
{user: app, pass: §}
stringData:⏎  admin-password: §
secret_key_base: ¤ # production
password: !!str §
password: &db_password §
tokens:⏎  - ¤
[pypi]⏎username = __token__⏎password = ¤
rpcpassword=§
wpa_passphrase=§
SetEnv DB_PASSWORD §
proxy_set_header X-Api-Token ¤;
snmp-server community § RO
username ops privilege 15 secret 0 §
sasl.jaas.config=org.apache.kafka.PlainLoginModule required username="app" password="§";
<server><id>nexus</id><passphrase>§</passphrase></server>
<Parameter Name="ClientSecret" Value="¤"/>
<meta name="api-token" content="¤">
<meta-data android:name="com.shop.API_KEY"⏎    android:value="¤" />
<entry key="db.password">§</entry>
<setting name="Password" serializeAs="String">⏎  <value>§</value>
<tr><td>Password</td><td>§</td></tr>
<b>Password:</b> §
<div data-api-key="¤"></div>
amqps://shop:§@mq.shop.example/vhost
smtp://ops%40shop.example:§@mail.shop.example:587
git clone https://oauth2:¤@git.shop.example/a/b.git
Endpoint=sb://shop.example/;SharedAccessKeyName=root;SharedAccessKey=¤
DATABASE=shop;HOSTNAME=db;UID=app;PWD=§;
https://maps.shop.example/api?key=¤&z=4
https://shop.example/cb#access_token=¤&state=1
wss://shop.example/socket?auth=¤
X-Vault-Token: ¤
Proxy-Authorization: Basic ¤
Authorization: SSWS ¤
> x-goog-api-key: ¤
curl -b "JSESSIONID=¤" https://shop.example
curl -d 'username=ops&password=§' https://shop.example/login
curl -sSu ops:§ https://shop.example
http -a ops:§ shop.example/api
az login --service-principal -u shop -p § --tenant shop
oc login --token=¤ --server=https://k8s.shop.example
npm config set //registry.shop.example/:_authToken ¤
git config --global github.token ¤
twine upload -u __token__ -p ¤ dist/*
mariadb --password='§' -h db
net use Z: \\nas\share /user:ops §
xfreerdp /u:ops /p:§ /v:box
nmcli dev wifi connect Office password '§'
gpg --batch --passphrase § -d notes.gpg
7z a -p§ out.7z notes
ngrok config add-authtoken ¤
terraform apply -var 'db_password=§'
mount -t cifs //nas/s /mnt -o username=ops,password=§,uid=1000
mysql -h db \⏎  -u app \⏎  -p§
printf '%s' '¤' | gcloud secrets create api --data-file=-
CONFIG SET requirepass "§"
CREATE LOGIN app WITH PASSWORD = N'§';
UPDATE users SET password='§' WHERE id=1;
db.createUser({user:"app",pwd:"§",roles:[]})
| Service | API key |⏎| --- | --- |⏎| Maps | ¤ |
| **Admin password** | `§` | rotate yearly |
Username: ops⏎Password: §
Enter password: §
pw: §
The root password on the NAS is §, by the way.
Our Datadog key is ¤.
the new deploy token's value is ¤
You can sign in as ops with the password `§`.
Temporary password (expires Friday): §
§ is the wifi password
Try this key instead: ¤
ok the secret was rotated, it's now ¤
password → §
Mot de passe : §
La contraseña es §
""")

# These were written last, to see how the rules do on forms that they had not met.
LAST = _lines(r"""
ELASTIC_PASSWORD=§
KC_DB_PASSWORD: §
declare -x WANDB_API_KEY="¤"
DOCKERHUB_PW=§
VITE_SUPABASE_SERVICE_ROLE_KEY=¤
readonly ADMIN_PASSPHRASE='§'
TF_VAR_master_password=§ terraform plan
sudo RESTIC_PASSWORD=§ restic backup /srv
set "DEPLOY_PASS=§"
WEBHOOK_SIGNING_SECRET=¤ # from the dashboard
+SLACK_SIGNING_SECRET=¤
.env:4:PAYPAL_CLIENT_SECRET=¤
const val API_SECRET = "¤"
final dbPass = '§';
@password = '§'
std::string authToken{"¤"};
public string Password { get; set; } = "§";
openai.api_key = "¤"
let pass = String::from("§");
cfg := Config{User: "app", Password: "§"}
$pdo = new PDO($dsn, 'app', '§');
ftp.login(user='ops', passwd='§')
boto3.client("s3", aws_secret_access_key="¤")
conf.set("spark.db.password", "§")
Fernet(key=b"¤")
axios.get(url, { auth: { username: 'ops', password: '§' } })
parser.add_argument("--token", default="¤")
user.set_password('§')
SECRET = os.environ.get('SECRET') or '§'
'PASSWORD': '§',
{"credentials":{"accessKeyId":"shop","secretAccessKey":"¤"}}
{⏎  "private_token" : "¤"⏎}
{"env":{"BRAVE_API_KEY":"¤"}}
{ name = "DB_PASS", value = "§" }
[{"Name":"/shop/db/password","Value":"§"}]
"x-api-key" => "¤"
smtp:⏎  auth_password: '§'
    bindPassword: "§"
users:⏎- name: ci⏎  user:⏎    token: ¤
  passwd: |⏎    §
[client]⏎user=app⏎password="§"
[registries.shop]⏎token = "¤"
security.admin_password = §
signing.password=§
masterauth §
auth_pass §
AuthPass=§
password⇥§
<Password>⏎  §⏎</Password>
<cfg:clientSecret>¤</cfg:clientSecret>
<param name="passwd" value="§"/>
<Resource name="jdbc/shop" username="app" password='§'/>
<add name="Main" connectionString="Data Source=db;User ID=sa;Password=§" />
<item key="accessToken">¤</item>
mysql+pymysql://app:§@10.2.0.4/shop
sftp://ops:§@files.shop.example
HTTPS_PROXY=http://ops:§@proxy.shop.example:3128
jdbc:oracle:thin:app/§@//db:1521/shop
jdbc:mysql://db/shop?user=app&password=§&useSSL=true
GET /v2/orders?apikey=¤ HTTP/1.1
authorization: bearer ¤
X-Shop-Secret: §
Cookie: remember_token=¤
wget --header="Api-Token: ¤" https://shop.example
curl --oauth2-bearer ¤ https://shop.example
psql "host=db dbname=shop password=§"
mongodump --username app --password § --out dump
helm registry login reg.shop.example -u ci -p §
podman login --password § reg.shop.example
sonar-scanner -Dsonar.token=¤
gitlab-runner register --registration-token ¤
kubeadm join k8s:6443 --token ¤
vault kv put secret/db password=§
aws ssm put-parameter --name /shop/db/password --value '§' --type SecureString
dotnet user-secrets set "Db:Password" "§"
unzip -P § backup.zip
ipmitool -H bmc -U ops -P § power status
lftp -u ops,§ files.shop.example
openssl enc -aes-256-cbc -k § -in a -out b
ALTER ROLE app ENCRYPTED PASSWORD '§';
SET PASSWORD FOR 'app'@'%' = '§';
| SMTP_PASS | § | mail relay |
* Password — `§`
1. Token: "¤"
2031-01-04 12:00:01 DEBUG login user=ops password=§ ok
FYI the Grafana password is now §
I've set the secret to ¤ for now.
our Mailchimp API key: ¤
The admin account uses the password §.
Password for ops@shop.example: §
use token ¤ to call the API
My passphrase was "§" until today
The VPN's pre-shared key is §
Here's the access key you asked for: ¤
""")

ALL = COMMON + RARER + LAST
