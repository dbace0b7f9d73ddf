package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

// patience is how long a connection waits for another's lock.
const patience = 5 * time.Minute

var patienceMillis = strconv.FormatInt(patience.Milliseconds(), 10)

// journalMode allows WAL only on file systems known to be local. It needs
// memory shared by all users of the file, which NFS and Lustre cannot give.
func journalMode(fileSystem uint32) string {
	const zfsMagic = 0x2fc12fc1
	local := []uint32{unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic}
	if slices.Contains(local, fileSystem) {
		return "WAL"
	}
	return "DELETE"
}

// A connector makes the connections to one file, with some of the driver's options.
type connector struct{ path, options string }

func (connector) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

// Connect tries again for the two locks that SQLite cannot wait for itself: that
// which turns a new file to WAL, and that of a sole connection.
func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(rand.N(20 * time.Millisecond)) {
		conn, err := c.shared()
		if errors.Is(kindOf(err), ErrFull) {
			conn, err = c.sole(ctx)
		}
		if cause, _ := errors.AsType[sqlite3.Error](err); cause.Code != sqlite3.ErrBusy || time.Now().After(deadline) {
			return conn, err
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

func (c connector) open(options string) (driver.Conn, error) {
	const always = "_foreign_keys=on&_txlock=immediate&_synchronous=FULL&"
	address := url.URL{Scheme: "file", OmitHost: true, Path: c.path, RawQuery: always + options}
	return c.Driver().Open(address.String())
}

func (c connector) shared() (driver.Conn, error) {
	options := c.options + "&_busy_timeout=" + patienceMillis
	// Only an empty file takes this setting, and on any other it costs a write.
	if info, err := os.Stat(c.path); err != nil || info.Size() == 0 {
		options += "&_auto_vacuum=incremental"
	}
	return c.open(options)
}

// sole connects where there is no room for the file through which users of a WAL
// share its index. It keeps the index in memory, and so must keep all others out.
// Two that waited for each other's lock would never get it.
func (c connector) sole(ctx context.Context) (driver.Conn, error) {
	conn, err := c.open("_locking_mode=EXCLUSIVE&_busy_timeout=0")
	if err != nil {
		return nil, err
	}
	sole := soleConn{conn.(*sqlite3.SQLiteConn)}
	if _, err := sole.ExecContext(ctx, "PRAGMA schema_version; PRAGMA busy_timeout = "+patienceMillis, nil); err != nil {
		return nil, errors.Join(err, sole.Close())
	}
	return sole, nil
}

// A soleConn is closed after each use, so that it keeps nobody waiting for long.
type soleConn struct{ *sqlite3.SQLiteConn }

// IsValid implements driver.Validator.
func (soleConn) IsValid() bool { return false }
