#include "compiler/package/bindings/TakenNames.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

static bool isAmong(StringRef name, StringRef words) {
  return is_contained(split(words.rtrim(), ' '), name);
}

bool lapidary::isBasicHeader(StringRef name) {
  constexpr StringLiteral headers =
      "alloca assert complex ctype endian errno features fenv float "
      "inttypes iso646 lapidary libintl limits locale math pthread sched "
      "semaphore setjmp signal stdalign stdarg stdatomic stdbit stdbool "
      "stdckdint stdcountof stddef stdint stdio stdlib stdnoreturn string "
      "strings syscall syslimits tgmath threads time uchar unistd wchar "
      "wctype windows ";
  return isAmong(name.lower(), headers);
}

bool lapidary::isSystemName(StringRef name) {
  constexpr StringLiteral posixHeaders =
      "aio aliases ar argp argz byteswap cpio crypt devctl dirent dlfcn elf "
      "envz err error execinfo fcntl fmtmsg fnmatch fpu_control fstab fts "
      "ftw gconv getopt glob grp gshadow iconv ieee754 ifaddrs langinfo "
      "lastlog libgen link malloc mcheck memory mntent monetary mqueue ndbm "
      "netdb nl_types nss obstack paths poll printf proc_service pty pwd "
      "re_comp regex regexp resolv search sgtty shadow spawn stab stdio_ext "
      "stropts sysexits syslog tar termio termios thread_db trace ttyent "
      "ucontext ulimit utime utmp utmpx values wait wordexp ";
  constexpr StringLiteral compilerHeaders =
      "arm_acle arm_neon backtrace cet cpuid cublas cuda cuda_runtime cudnn "
      "cxxabi gcov mm3dnow mm_malloc omp openacc quadmath stdfix unwind "
      "vadefs varargs ";
  constexpr StringLiteral windowsHeaders =
      "_bsd_types _timeval apiset apisetcconv basetsd bcrypt bemapiset "
      "cderr cguid combaseapi commdlg concurrencysal conio crtdbg crtdefs "
      "datetimeapi dde ddeml debugapi direct dlgs dpapi driverspecs "
      "errhandlingapi excpt fibersapi fileapi fltwinerror guiddef handleapi "
      "heapapi imm in6addr inaddr interlockedapi io ioapiset jobapi "
      "ktmtypes libloaderapi lzexpand mcx memoryapi minwinbase minwindef "
      "mmsystem mstcpip msxml namedpipeapi namespaceapi nb30 ncrypt oaidl "
      "objbase objidl objidlbase ole2 oleauto oleidl poppack process "
      "processenv processthreadsapi processtopologyapi profileapi propidl "
      "prsht pshpack1 pshpack2 pshpack4 pshpack8 pthread_compat "
      "pthread_signal pthread_time pthread_unistd qos realtimeapiset reason "
      "rpc rpcasync rpcdce rpcdcep rpcndr rpcnsi rpcnsip rpcnterr rpcsal "
      "sal sdkddkver securityappcontainer securitybaseapi servprov share "
      "shellapi specstrings stralign stringapiset synchapi sysinfoapi "
      "systemtopologyapi tchar threadpoolapiset threadpoollegacyapiset "
      "timezoneapi tvout unknwn unknwnbase urlmon utilapiset vcruntime "
      "virtdisk winapifamily winbase wincon wincrypt windef winefs winerror "
      "wingdi winioctl winnetwk winnls winnt winperf winreg winscard "
      "winsmcrd winsock winsock2 winspool winsvc winuser winver wnnc "
      "wow64apiset ws2def ws2ipdef ws2tcpip wtypes wtypesbase ";
  constexpr StringLiteral windowsFiles =
      "aux com1 com2 com3 com4 com5 com6 com7 com8 com9 con kernel32 lpt1 "
      "lpt2 lpt3 lpt4 lpt5 lpt6 lpt7 lpt8 lpt9 msvcrt ntdll nul nvcuda prn "
      "ucrtbase ";
  std::string lowered = name.lower();
  StringRef word = lowered;
  return isBasicHeader(word) || isAmong(word, posixHeaders) ||
         isAmong(word, compilerHeaders) || word.ends_with("intrin") ||
         isAmong(word, windowsHeaders) || word.starts_with("_mingw") ||
         word.starts_with("corecrt") || isAmong(word, windowsFiles);
}

bool lapidary::isTakenInPython(StringRef name) {
  constexpr StringLiteral keywords =
      "False None True and as assert async await break class continue def del "
      "elif else except finally for from global if import in is lambda "
      "nonlocal not or pass raise return try while with yield ";
  constexpr StringLiteral modules =
      "abc ast atexit base64 binascii bisect builtins codecs collections "
      "contextlib contextvars copy copyreg ctypes dataclasses datetime dis "
      "encodings enum faulthandler fnmatch functools gc genericpath hashlib "
      "hmac importlib inspect io ipaddress itertools keyword linecache "
      "marshal ml_dtypes ntpath numbers numpy opcode operator os pathlib "
      "pickle platform posix posixpath pwd random re reprlib secrets site "
      "stat struct sys textwrap threading token tokenize types typing urllib "
      "warnings weakref zipimport zlib ";
  return isAmong(name, keywords) || isAmong(name, modules);
}

bool lapidary::isPythonModule(StringRef name) {
  constexpr StringLiteral modules =
      "aifc annotationlib antigravity argparse array asynchat asyncio "
      "asyncore audioop bdb bz2 cProfile calendar cgi cgitb chunk cmath cmd "
      "code codeop colorsys compileall compression concurrent configparser "
      "crypt csv curses dbm decimal difflib distutils doctest email "
      "ensurepip errno fcntl filecmp fileinput fractions ftplib getopt "
      "getpass gettext glob graphlib grp gzip heapq html http idlelib "
      "imaplib imghdr imp json lib2to3 locale logging lzma mailbox mailcap "
      "math mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc "
      "nis nntplib nt nturl2path optparse ossaudiodev pdb pickletools pipes "
      "pkgutil plistlib poplib pprint profile pstats pty py_compile pyclbr "
      "pydoc pydoc_data pyexpat queue quopri readline resource rlcompleter "
      "runpy sched select selectors shelve shlex shutil signal smtpd "
      "smtplib sndhdr socket socketserver spwd sqlite3 sre_compile "
      "sre_constants sre_parse ssl statistics string stringprep subprocess "
      "sunau symtable sysconfig syslog tabnanny tarfile telnetlib tempfile "
      "termios this time timeit tkinter tomllib trace traceback tracemalloc "
      "tty turtle turtledemo unicodedata unittest uu uuid venv wave "
      "webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile "
      "zoneinfo ";
  return isAmong(name, modules);
}
